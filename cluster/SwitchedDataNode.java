import java.io.IOException;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;

/** A DataNode that can be stopped and started. */
final class SwitchedDataNode extends Switched {
  private final Configuration conf = new HdfsConfiguration();
  private DataNode node;

  SwitchedDataNode(Path run, String name) {
    super(run, name);
    conf.set("dfs.datanode.data.dir", run.resolve("hdfs").resolve(name).toString());
  }

  @Override
  void start() throws IOException, InterruptedException {
    node = DataNode.createDataNode(null, new Configuration(conf));
    // Come back on the same ports, which readers remember.
    conf.set("dfs.datanode.address", "localhost:" + node.getXferPort());
    conf.set("dfs.datanode.ipc.address", "localhost:" + node.getIpcPort());
    while (!node.isDatanodeFullyStarted()) {
      Thread.sleep(50);
    }
  }

  @Override
  void stop() {
    node.shutdown();
  }
}
