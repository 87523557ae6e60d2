# hot.py SECONDS
import sys
import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    fibonacci(20)
