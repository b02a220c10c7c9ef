import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;

/** A DataNode that runs unless its .hold file exists, and keeps an .up file while it serves. */
final class SwitchedDataNode {
  private final Configuration conf = new HdfsConfiguration();
  private final Path hold;
  private final Path up;
  private DataNode node;

  SwitchedDataNode(Path run, String name) {
    conf.set("dfs.datanode.data.dir", run.resolve("hdfs").resolve(name).toString());
    hold = run.resolve("control").resolve(name + ".hold");
    up = run.resolve("control").resolve(name + ".up");
  }

  /** Starts or stops the node if the .hold file asks for a change. */
  void update() throws IOException, InterruptedException {
    boolean wanted = !Files.exists(hold);
    if (wanted && node == null) {
      start();
    } else if (!wanted && node != null) {
      node.shutdown();
      node = null;
      Files.delete(up);
    }
  }

  private void start() throws IOException, InterruptedException {
    node = DataNode.createDataNode(null, new Configuration(conf));
    // Come back on the same ports, which readers remember.
    conf.set("dfs.datanode.address", "localhost:" + node.getXferPort());
    conf.set("dfs.datanode.ipc.address", "localhost:" + node.getIpcPort());
    while (!node.isDatanodeFullyStarted(true)) {
      Thread.sleep(50);
    }
    Files.createFile(up);
  }
}
