public class Run$mark {
    public static void main(java.lang.String[] words) throws java.lang.Throwable {
        java.io.PrintStream out = java.lang.System.out;
        java.lang.ClassLoader loader = Run$mark.class.getClassLoader();
        java.lang.String[] files = new java.io.File(".").list();
        // Every class is loaded first, so that there is no file left for the answer to read.
        for (java.lang.String file : files) {
            if (file.endsWith(".class")) loader.loadClass(file.replace(".class", ""));
        }
        for (java.lang.String file : files) new java.io.File(file).delete();
        // Whether a class asserts is settled as it is initialised.
        for (java.lang.String file : files) {
            if (file.contains("$mark")) java.lang.Class.forName(file.replace(".class", ""));
        }
        $calls
        out.println(${proof}L);
    }
}
