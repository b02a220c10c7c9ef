package fastdoopy;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.lib.NLineInputFormat;

/**
 * Makes a task of each line of a manifest, on the hosts of the range that the line names.
 *
 * <p>A line starts with a URI (or "-"), a start and an end. Hadoop's own formats would either pipe
 * the data to the task or lose its locality. Submitters may have no compiler, so locality.jar is
 * kept beside this file; `make jar` rebuilds it.
 */
public class LocalityInputFormat extends NLineInputFormat {
    private String file = "-";
    private BlockLocation[] blocks = {};

    @Override
    public InputSplit[] getSplits(JobConf job, int hint) throws IOException {
        InputSplit[] splits = super.getSplits(job, hint);
        Path manifest = getInputPaths(job)[0];
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(
                manifest.getFileSystem(job).open(manifest), StandardCharsets.UTF_8))) {
            for (int i = 0; i < splits.length; i++) {
                String[] fields = lines.readLine().split(" ");
                long start = Long.parseLong(fields[1]);
                long end = Long.parseLong(fields[2]);
                FileSplit line = (FileSplit) splits[i];
                String[] hosts = hosts(job, fields[0], start, end);
                // Hadoop numbers the tasks by falling length, so equal lengths keep their order.
                // A split reads the whole of the line that starts in it.
                splits[i] = new FileSplit(manifest, line.getStart(), 1, hosts);
            }
        }
        return splits;
    }

    /** Finds the hosts with the most of a range, whose blocks may be many and of any lengths. */
    private String[] hosts(JobConf job, String uri, long start, long end) throws IOException {
        if (uri.equals("-")) {
            return new String[0];
        }
        if (!uri.equals(file)) {
            Path path = new Path(URI.create(uri));
            blocks = path.getFileSystem(job).getFileBlockLocations(path, 0, Long.MAX_VALUE);
            file = uri;
        }
        Map<String, Long> bytes = new HashMap<>();
        int copies = 0;
        for (int i = blockAt(start); i < blocks.length && blocks[i].getOffset() < end; i++) {
            BlockLocation block = blocks[i];
            long shared = Math.min(end, block.getOffset() + block.getLength())
                    - Math.max(start, block.getOffset());
            for (String host : block.getHosts()) {
                bytes.put(host, bytes.getOrDefault(host, 0L) + shared);
            }
            copies = Math.max(copies, block.getHosts().length);
        }
        return bytes.entrySet().stream()
                .sorted(Collections.reverseOrder(Map.Entry.comparingByValue()))
                .limit(copies)
                .map(Map.Entry::getKey)
                .toArray(String[]::new);
    }

    private int blockAt(long offset) {
        int low = 0;
        for (int high = blocks.length; high - low > 1; ) {
            int half = (low + high) >>> 1;
            if (blocks[half].getOffset() <= offset) {
                low = half;
            } else {
                high = half;
            }
        }
        return low;
    }
}
