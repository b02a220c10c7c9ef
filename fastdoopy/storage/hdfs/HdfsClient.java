package fastdoopy;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.EncryptionZone;

/**
 * Lends Hadoop's own client to java.py, for what hdfs-native cannot do.
 *
 * <p>A request is a number of fields, each of which is a length and bytes. An answer is a byte that
 * says whether it succeeded, and one field. Users may have no compiler, so client.jar is kept
 * beside this file; `make jar` rebuilds it.
 */
public final class HdfsClient {
    private static final byte[] NOTHING = {};
    private static final int BUFFER_SIZE = 1 << 16;

    private final Configuration conf = new HdfsConfiguration();
    private final Map<String, FSDataInputStream> inputs = new HashMap<>();
    private final Map<String, OutputStream> outputs = new HashMap<>();

    /** Takes the pipes for requests and answers, and then keys, each followed by its value. */
    public static void main(String[] args) {
        try (DataInputStream requests = new DataInputStream(
                        new BufferedInputStream(new FileInputStream(args[0])));
                DataOutputStream answers = new DataOutputStream(
                        new BufferedOutputStream(new FileOutputStream(args[1])))) {
            HdfsClient client = new HdfsClient();
            for (int i = 2; i < args.length; i += 2) {
                client.conf.setIfUnset(args[i], args[i + 1]);
            }
            while (true) {
                client.serve(requests, answers);
            }
        } catch (Throwable end) {
            end.printStackTrace();
            // Hadoop's shutdown hook would complete the files that are half written.
            Runtime.getRuntime().halt(1);
        }
    }

    private void serve(DataInputStream requests, DataOutputStream answers) throws IOException {
        byte[][] fields = new byte[requests.readInt()][];
        for (int i = 0; i < fields.length; i++) {
            fields[i] = new byte[requests.readInt()];
            requests.readFully(fields[i]);
        }
        byte[] answer;
        try {
            answer = perform(fields);
            answers.writeBoolean(true);
        } catch (Exception error) {
            answer = error.toString().getBytes(StandardCharsets.UTF_8);
            answers.writeBoolean(false);
        }
        answers.writeInt(answer.length);
        answers.write(answer);
        answers.flush();
    }

    /** The first field names the operation. The second is a URI, or the name of a stream. */
    private byte[] perform(byte[][] fields) throws IOException {
        String subject = text(fields[1]);
        switch (text(fields[0])) {
            case "concat":
                concat(resolve(subject), fields);
                return NOTHING;
            case "depth in zone":
                return depthInZone(resolve(subject)).getBytes(StandardCharsets.UTF_8);
            case "open":
                Path path = resolve(text(fields[2]));
                inputs.put(subject, fileSystem(path).open(path));
                return NOTHING;
            case "read":
                byte[] data = new byte[(int) number(fields[3])];
                stream(inputs, subject).readFully(number(fields[2]), data);
                return data;
            case "create":
                outputs.put(subject, create(fields));
                return NOTHING;
            case "append":
                outputs.put(subject, append(resolve(text(fields[2]))));
                return NOTHING;
            case "write":
                stream(outputs, subject).write(fields[2]);
                return NOTHING;
            case "close":
                stream(outputs, subject).close();
                return NOTHING;
            case "forget":
                inputs.remove(subject);
                outputs.remove(subject);
                return NOTHING;
            default:
                throw new IllegalArgumentException(text(fields[0]));
        }
    }

    /** The fields from the third on name the parts, which lie beside the target. */
    private void concat(Path target, byte[][] fields) throws IOException {
        Path[] parts = new Path[fields.length - 2];
        for (int i = 0; i < parts.length; i++) {
            parts[i] = new Path(target.getParent(), text(fields[i + 2]));
        }
        fileSystem(target).concat(target, parts);
    }

    /** Says how far a path is below the top of its zone, which holds through ViewFS too. */
    private String depthInZone(Path path) throws IOException {
        EncryptionZone zone = fileSystem(path).getEZForPath(path);
        return zone == null ? "" : Integer.toString(path.depth() - new Path(zone.getPath()).depth());
    }

    /** The fields from the third on are a URI, a mode, a replication and a block size, or 0. */
    private OutputStream create(byte[][] fields) throws IOException {
        Path given = new Path(URI.create(text(fields[2])));
        Path path = new Path(resolve(given.getParent().toUri().toString()), given.getName());
        DistributedFileSystem hdfs = fileSystem(path);
        FsPermission mode = new FsPermission((short) number(fields[3]));
        short copies = (short) number(fields[4]);
        long blockSize = number(fields[5]);
        return hdfs.create(path, mode, true, BUFFER_SIZE,
                copies > 0 ? copies : hdfs.getDefaultReplication(path),
                blockSize > 0 ? blockSize : hdfs.getDefaultBlockSize(path), null);
    }

    /** Starts a new block, since the last one may be on a DataNode that has died. */
    private OutputStream append(Path path) throws IOException {
        EnumSet<CreateFlag> flags = EnumSet.of(CreateFlag.APPEND, CreateFlag.NEW_BLOCK);
        return fileSystem(path).append(path, flags, BUFFER_SIZE, null);
    }

    /** Follows a URI through any mounts of ViewFS. */
    private Path resolve(String uri) throws IOException {
        Path path = new Path(URI.create(uri));
        return uri.startsWith("viewfs:") ? path.getFileSystem(conf).resolvePath(path) : path;
    }

    private DistributedFileSystem fileSystem(Path path) throws IOException {
        return (DistributedFileSystem) path.getFileSystem(conf);
    }

    private static <T> T stream(Map<String, T> streams, String name) throws IOException {
        if (!streams.containsKey(name)) {
            throw new IOException("the stream was opened by a Java client that has ended");
        }
        return streams.get(name);
    }

    private static String text(byte[] field) {
        return new String(field, StandardCharsets.UTF_8);
    }

    private static long number(byte[] field) {
        return Long.parseLong(text(field));
    }
}
