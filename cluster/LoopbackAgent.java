import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import javassist.ClassPool;
import javassist.CtClass;

/**
 * Makes a JVM bind to loopback wherever it asks for all addresses.
 *
 * <p>The plain cluster has no authentication, and no setting moves the listeners of the shuffle service
 * or of MapReduce's application master.
 */
public final class LoopbackAgent {
  public static void premain(String options, Instrumentation jvm) throws Exception {
    // Sockets and channels alike end up in this method.
    CtClass net = ClassPool.getDefault().get("sun.nio.ch.Net");
    net.getMethod(
            "bind", "(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I)V")
        .insertBefore(
            "if ($3.isAnyLocalAddress()) $3 = java.net.InetAddress.getLoopbackAddress();");
    jvm.redefineClasses(new ClassDefinition(Class.forName(net.getName()), net.toBytecode()));
  }
}
