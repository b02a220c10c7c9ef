import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Fills in the configuration files with the data folder and with free ports. */
final class Templates {
  static void render(Path source, Path target, Path run) throws IOException {
    // Held open to the end, so that no port is handed out twice.
    List<ServerSocket> reserved = new ArrayList<>();
    try (DirectoryStream<Path> templates = Files.newDirectoryStream(source)) {
      for (Path template : templates) {
        String text = Files.readString(template).replace("@RUN@", run.toString());
        while (text.contains("@PORT@")) {
          ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
          reserved.add(socket);
          text = text.replaceFirst("@PORT@", Integer.toString(socket.getLocalPort()));
        }
        Files.writeString(target.resolve(template.getFileName()), text);
      }
    }
    for (ServerSocket socket : reserved) {
      socket.close();
    }
  }
}
