import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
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
  private static final String SECOND_ADDRESS = "dfs.namenode.rpc-address.beta";

  private final Path run;
  private final List<Switched> daemons = new ArrayList<>();
  private final List<SwitchedNameNode> pair = new ArrayList<>();

  private Launcher(Path run) {
    this.run = run;
  }

  /** Takes this file's folder, those for configuration and data, and "plain" or "secure". */
  public static void main(String[] args) {
    try {
      Path source = Path.of(args[0]);
      Path conf = Path.of(args[1]);
      Path run = Path.of(args[2]);
      Templates templates = new Templates(conf, run);
      templates.render(source.resolve("conf"));
      boolean secure = args[3].equals("secure");
      if (secure) {
        templates.render(source.resolve("secure/conf"));
        startKeyServers(source.resolve("secure/start-key-servers"));
      }
      new Launcher(run).serve(secure);
    } catch (Throwable error) {
      error.printStackTrace();
      // The daemons' threads would keep half a cluster alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private static void startKeyServers(Path script) throws IOException, InterruptedException {
    if (new ProcessBuilder(script.toString()).inheritIO().start().waitFor() != 0) {
      throw new IOException(script + " failed");
    }
  }

  private void serve(boolean secure) throws IOException, InterruptedException {
    // Lets several daemons register metrics under the same names.
    DefaultMetricsSystem.setMiniClusterMode(true);
    if (secure) {
      pair.add(new SwitchedNameNode(run, "namenode0", "alpha", "first").formatted());
      pair.add(new SwitchedNameNode(run, "namenode1", "alpha", "second").standingBy(pair.get(0)));
      daemons.addAll(pair);
      daemons.add(new SwitchedNameNode(run, "namenode2", "beta", null).formatted());
    } else {
      daemons.add(new SwitchedNameNode(run, "namenode0", null, null).formatted());
    }
    for (int i = 0; i < DATANODES; i++) {
      daemons.add(new SwitchedDataNode(run, "datanode" + i));
    }
    update();
    Configuration conf = new HdfsConfiguration();
    if (secure) {
      admitUser(FileSystem.get(conf));
      admitUser(FileSystem.get(URI.create("hdfs://" + conf.get(SECOND_ADDRESS)), conf));
    } else {
      FileSystem.get(conf).mkdirs(FileSystem.get(conf).getHomeDirectory());
    }
    startYarn();
    Files.createFile(run.resolve("control/ready"));

    while (true) {
      update();
      Thread.sleep(100);
    }
  }

  private void update() throws IOException, InterruptedException {
    for (Switched daemon : daemons) {
      daemon.update();
    }
    SwitchedNameNode.elect(pair);
  }

  /** Gives the secure cluster's user, who is not HDFS's superuser, places to write in. */
  private static void admitUser(FileSystem hdfs) throws IOException {
    var home = new org.apache.hadoop.fs.Path("/user/analyst");
    hdfs.mkdirs(home);
    hdfs.setOwner(home, "analyst", "analyst");
    var shared = new org.apache.hadoop.fs.Path("/tmp/hadoop-yarn/staging/history");
    for (; !shared.isRoot(); shared = shared.getParent()) {
      FileSystem.mkdirs(hdfs, shared, new FsPermission((short) 01777));
    }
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
