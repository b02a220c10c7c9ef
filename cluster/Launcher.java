import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** Runs Hadoop's daemons in one JVM, on the same configuration files that clients read. */
public final class Launcher {
  private static final int DATANODES = 3;

  /** Takes three folders: templates, configuration (on the class path) and data. */
  public static void main(String[] args) {
    try {
      Path run = Path.of(args[2]);
      Templates.render(Path.of(args[0]), Path.of(args[1]), run);
      serve(run);
    } catch (Throwable error) {
      error.printStackTrace();
      // The daemons' threads would keep half a cluster alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private static void serve(Path run) throws IOException, InterruptedException {
    // Lets several daemons register metrics under the same names.
    DefaultMetricsSystem.setMiniClusterMode(true);
    startNameNode();
    List<SwitchedDataNode> dataNodes = new ArrayList<>();
    for (int i = 0; i < DATANODES; i++) {
      SwitchedDataNode node = new SwitchedDataNode(run, "datanode" + i);
      node.update();
      dataNodes.add(node);
    }
    startYarn();
    Files.createFile(run.resolve("control/ready"));

    while (true) {
      for (SwitchedDataNode node : dataNodes) {
        node.update();
      }
      Thread.sleep(100);
    }
  }

  private static void startNameNode() throws IOException {
    NameNode.format(new HdfsConfiguration());
    Configuration conf = new HdfsConfiguration();
    NameNode.createNameNode(new String[0], conf);
    FileSystem hdfs = FileSystem.get(conf);
    hdfs.mkdirs(hdfs.getHomeDirectory());
  }

  private static void startYarn() throws InterruptedException {
    ResourceManager manager = new ResourceManager();
    start(manager);
    // Clients ask it for counters and diagnostics once a job's application master has gone.
    start(new JobHistoryServer());
    start(new NodeManager());
    while (manager.getResourceScheduler().getNumClusterNodes() == 0) {
      Thread.sleep(50);
    }
  }

  private static void start(Service daemon) {
    daemon.init(new YarnConfiguration(new JobConf()));
    daemon.start();
  }
}
