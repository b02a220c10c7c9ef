import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A daemon that runs unless its .hold file exists, and keeps an .up file while it serves. */
abstract class Switched {
  private final Path hold;
  private final Path up;
  private boolean running;

  Switched(Path run, String name) {
    hold = run.resolve("control").resolve(name + ".hold");
    up = run.resolve("control").resolve(name + ".up");
  }

  /** Starts or stops the daemon if the .hold file asks for a change. */
  final void update() throws IOException, InterruptedException {
    boolean wanted = !Files.exists(hold);
    if (wanted && !running) {
      start();
      Files.createFile(up);
    } else if (!wanted && running) {
      stop();
      Files.delete(up);
    }
    running = wanted;
  }

  abstract void start() throws IOException, InterruptedException;

  abstract void stop();
}
