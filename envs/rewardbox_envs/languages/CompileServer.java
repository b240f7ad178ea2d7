import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.tools.*;

/** Keeps javac warm. No code of a source runs here, since annotation processing is off. */
public class CompileServer {
    // By default, a program spends 10 ms or more of each run on generating code to join strings.
    private static final List<String> OPTIONS =
        Arrays.asList("-proc:none", "-XDstringConcat=inline", "-nowarn", "-Xmaxerrs", "3", "-d", ".");

    public static void main(String[] arguments) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        // It keeps the JDK's own classes open. With no class path, it sees no earlier answer.
        StandardJavaFileManager files =
            compiler.getStandardFileManager(null, Locale.ROOT, StandardCharsets.UTF_8);
        files.setLocation(StandardLocation.CLASS_PATH, Collections.emptyList());
        BufferedReader requests =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            StringWriter messages = new StringWriter();
            Iterable<? extends JavaFileObject> sources = files.getJavaFileObjects(line.split("\t"));
            boolean compiled = compiler.getTask(messages, files, null, OPTIONS, null, sources).call();
            files.flush();
            byte[] said = messages.toString().getBytes(StandardCharsets.UTF_8);
            System.out.print((compiled ? 0 : 1) + " " + said.length + "\n");
            System.out.write(said);
            System.out.flush();
        }
    }
}
