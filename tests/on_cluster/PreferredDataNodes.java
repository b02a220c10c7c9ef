import fastdoopy.LocalityInputFormat;
import java.io.IOException;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;

/** Prints the DataNodes that each task of a manifest prefers. */
public class PreferredDataNodes {
  public static void main(String[] args) throws IOException {
    JobConf job = new JobConf();
    job.setClassLoader(PreferredDataNodes.class.getClassLoader());
    job.setClass("fs.hdfs.impl", HostForEachDataNode.class, FileSystem.class);
    LocalityInputFormat.setInputPaths(job, args[0]);
    for (InputSplit split : new LocalityInputFormat().getSplits(job, 0)) {
      System.out.println(String.join(" ", split.getLocations()));
    }
  }

  /** The test cluster's DataNodes share a host, so this names each by its address and port. */
  public static class HostForEachDataNode extends DistributedFileSystem {
    @Override
    public BlockLocation[] getFileBlockLocations(Path path, long start, long length)
        throws IOException {
      BlockLocation[] blocks = super.getFileBlockLocations(path, start, length);
      for (BlockLocation block : blocks) {
        block.setHosts(block.getNames());
      }
      return blocks;
    }
  }
}
