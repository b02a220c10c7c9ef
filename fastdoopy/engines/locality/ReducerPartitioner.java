package fastdoopy;

import java.nio.ByteBuffer;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Partitioner;

/** Sends a value to the reducer whose number is the first four bytes of its key. */
public class ReducerPartitioner implements Partitioner<BytesWritable, BytesWritable> {
    @Override
    public void configure(JobConf job) {}

    @Override
    public int getPartition(BytesWritable key, BytesWritable value, int reducers) {
        return ByteBuffer.wrap(key.getBytes()).getInt();
    }
}
