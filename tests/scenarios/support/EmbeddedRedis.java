// A test that starts Redis as the embedded-redis library does, and then sits at a breakpoint.
public class EmbeddedRedis {
  public static void main(String[] arguments) throws Exception {
    new ProcessBuilder("redis-server", "--port", "6390").start();
    Thread.sleep(900_000);
  }
}
