import javassist.CannotCompileException;
import javassist.ClassPool;
import javassist.CtClass;
import javassist.expr.ExprEditor;
import javassist.expr.MethodCall;

/**
 * Writes a SecureIOUtils that loads with Kerberos on, into the folder that it is given.
 *
 * <p>Hadoop's own insists on libhadoop, which Maven lacks, to check who owns a container's local
 * files. Here all containers run as one user.
 */
public final class WithoutNativeIo {
  public static void main(String[] args) throws Exception {
    CtClass utils = ClassPool.getDefault().get("org.apache.hadoop.io.SecureIOUtils");
    utils.instrument(
        new ExprEditor() {
          @Override
          public void edit(MethodCall call) throws CannotCompileException {
            if (call.getMethodName().equals("isSecurityEnabled")) {
              call.replace("$_ = false;");
            }
          }
        });
    utils.writeFile(args[0]);
  }
}
