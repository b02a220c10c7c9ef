import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.common.HdfsServerConstants.StartupOption;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.server.namenode.NameNodeRpcServer;

/** A NameNode that can be stopped and started, and keeps its files meanwhile. */
final class SwitchedNameNode extends Switched {
  private final Configuration conf = new HdfsConfiguration();
  private final Path folder;
  private NameNode node;

  /** Takes the nameservice of a federated NameNode, and the ID of one of a pair, or else null. */
  SwitchedNameNode(Path run, String name, String nameservice, String id) {
    super(run, name);
    folder = run.resolve("hdfs").resolve(name);
    conf.set("dfs.namenode.name.dir", folder.toUri().toString());
    if (nameservice != null) {
      conf.set("dfs.nameservice.id", nameservice);
    }
    if (id != null) {
      conf.set("dfs.ha.namenode.id", id);
    }
  }

  SwitchedNameNode formatted() throws IOException {
    StartupOption.FORMAT.setClusterId("test"); // DataNodes serve only one cluster's NameNodes
    NameNode.format(new Configuration(conf));
    return this;
  }

  SwitchedNameNode standingBy(SwitchedNameNode other) throws IOException {
    FileUtils.copyDirectory(other.folder.toFile(), folder.toFile());
    return this;
  }

  /** Makes one of a pair active if neither is, as ZooKeeper's controller would. */
  static void elect(List<SwitchedNameNode> pair) throws IOException {
    List<NameNode> running = pair.stream().map(each -> each.node).filter(n -> n != null).toList();
    if (!running.isEmpty() && running.stream().noneMatch(NameNode::isActiveState)) {
      var request = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
      running.get(0).getRpcServer().transitionToActive(request);
    }
  }

  @Override
  void start() throws IOException {
    node = NameNode.createNameNode(new String[0], new Configuration(conf));
  }

  @Override
  void stop() {
    // As in a crash. An orderly stop goes on taking calls after it has closed its edit log.
    ((NameNodeRpcServer) node.getRpcServer()).getClientRpcServer().stop();
    node.stop();
    node = null;
  }
}
