// java Hot SECONDS
public class Hot {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        long sum = 0;
        while (System.nanoTime() < end) sum += fibonacci(25);
        System.exit(sum == 42 ? 1 : 0);
    }
}
