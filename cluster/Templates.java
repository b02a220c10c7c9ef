import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/** Fills in the configuration files with the data folder and with free ports. */
final class Templates {
  private static final Pattern PORT = Pattern.compile("@(\\w+_)?PORT@");

  // Below Linux's ephemeral ports, which any socket could take before the daemon binds.
  // Random, so that two checkouts can start at once.
  private int nextPort = ThreadLocalRandom.current().nextInt(20_000, 32_000);
  private final Map<String, Integer> namedPorts = new HashMap<>();
  private final Path target;
  private final Path run;

  Templates(Path target, Path run) {
    this.target = target;
    this.run = run;
  }

  /** Writes a folder's files. The keys of one that is already there are added to its own. */
  void render(Path source) throws IOException {
    try (DirectoryStream<Path> templates = Files.newDirectoryStream(source)) {
      for (Path template : templates) {
        String text = Files.readString(template).replace("@RUN@", run.toString());
        text = PORT.matcher(text).replaceAll(found -> Integer.toString(port(found.group(1))));
        Path file = target.resolve(template.getFileName());
        if (Files.exists(file)) {
          String added = text.split("<configuration>")[1];
          text = Files.readString(file).replace("</configuration>\n", added);
        }
        Files.writeString(file, text);
      }
    }
  }

  /** Gives a new port for each @PORT@, and the same one for each use of a name like @KDC_PORT@. */
  private int port(String name) {
    return name == null ? freePort() : namedPorts.computeIfAbsent(name, unused -> freePort());
  }

  private int freePort() {
    while (true) {
      try (var socket = new ServerSocket(nextPort++, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (BindException taken) {
        // Try the next one.
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }
}
