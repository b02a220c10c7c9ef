package fastdoopy;

import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.LineRecordReader;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.Task.TaskReporter;

/**
 * Gives Hadoop the progress that a Streaming task reports in a counter.
 *
 * <p>Hadoop would take a task for finished once its one line of the manifest is read, and so would
 * never speculate on it. Streaming lets a program set counters, but not its progress.
 */
public class ProgressInputFormat extends LocalityInputFormat {
    private static final long INTERVAL_MILLISECONDS = 200;

    @Override
    public RecordReader<LongWritable, Text> getRecordReader(
            InputSplit split, JobConf job, Reporter reporter) throws IOException {
        Counters.Counter thousandths = reporter.getCounter("fastdoopy", "Progress (thousandths)");
        Thread relay = new Thread(() -> relay(thousandths, (TaskReporter) reporter));
        relay.setDaemon(true);
        relay.start();
        return new LineRecordReader(job, (FileSplit) split) {
            @Override
            public float getProgress() {
                return thousandths.getValue() / 1000f;
            }

            @Override
            public void close() throws IOException {
                relay.interrupt();
                super.close();
            }
        };
    }

    /** Passes on changes only, since Hadoop takes every report for a sign of life. */
    private static void relay(Counters.Counter thousandths, TaskReporter reporter) {
        try {
            for (long reported = 0; ; Thread.sleep(INTERVAL_MILLISECONDS)) {
                if (thousandths.getValue() != reported) {
                    reported = thousandths.getValue();
                    reporter.setProgress(reported / 1000f);
                }
            }
        } catch (InterruptedException closed) {
            // The task has ended.
        }
    }
}
