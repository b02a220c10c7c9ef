import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/** Fills in the configuration files with the data folder and with free ports. */
final class Templates {
  // Below Linux's ephemeral ports, which any socket could take before the daemon binds.
  // Random, so that two checkouts can start at once.
  private static int nextPort = ThreadLocalRandom.current().nextInt(20_000, 32_000);

  static void render(Path source, Path target, Path run) throws IOException {
    try (DirectoryStream<Path> templates = Files.newDirectoryStream(source)) {
      for (Path template : templates) {
        String text = Files.readString(template).replace("@RUN@", run.toString());
        while (text.contains("@PORT@")) {
          text = text.replaceFirst("@PORT@", Integer.toString(freePort()));
        }
        Files.writeString(target.resolve(template.getFileName()), text);
      }
    }
  }

  private static int freePort() throws IOException {
    while (true) {
      try (var socket = new ServerSocket(nextPort++, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (BindException taken) {
        // Try the next one.
      }
    }
  }
}
