"""Code that programmers write alike without copying. Only its tokens count, so names and layout are arbitrary."""

IDIOMS = (
    # Greatest common divisor
    "def gcd(a, b):\n while b:\n  a, b = b, a % b\n return a",
    "def gcd(a, b):\n while b != 0:\n  a, b = b, a % b\n return a",
    "def gcd(a, b):\n if b == 0:\n  return a\n return gcd(b, a % b)",
    "while (b != 0) { int t = b; b = a % b; a = t; } return a;",
    # Factorial and Fibonacci numbers
    "def f(n):\n if n == 0:\n  return 1\n else:\n  return n * f(n - 1)",
    "def f(n):\n if n <= 1:\n  return 1\n return n * f(n - 1)",
    "def f(n):\n r = 1\n for i in range(1, n + 1):\n  r *= i\n return r",
    "def f(n):\n if n <= 1:\n  return n\n else:\n  return f(n - 1) + f(n - 2)",
    "def f(n):\n if n == 0:\n  return 0\n if n == 1:\n  return 1\n return f(n - 1) + f(n - 2)",
    "def f(n):\n a, b = 0, 1\n for _ in range(n):\n  a, b = b, a + b\n return a",
    # Trial division
    "def p(n):\n if n < 2:\n  return False\n for i in range(2, n):\n  if n % i == 0:\n   return False\n return True",
    "if n <= 1:\n return False\nfor i in range(2, int(n ** 0.5) + 1):\n if n % i == 0:\n  return False\nreturn True",
    "if n < 2:\n return False\nfor i in range(2, int(math.sqrt(n)) + 1):\n if n % i == 0:\n  return False\nreturn True",
    "for (int i = 2; i * i <= n; i++) { if (n % i == 0) return false; } return true;",
    # Loops, swaps and running extremes
    "for i in range(len(a)):\n for j in range(i + 1, len(a)):\n  if a[i]",
    "for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) {",
    "for (int i = 0; i < n; i++) { for (int j = i + 1; j < n; j++) {",
    "for (let i = 0; i < a.length; i++) { total += a[i]; } return total;",
    "a[i], a[j] = a[j], a[i]",
    "int t = a[i]; a[i] = a[j]; a[j] = t;",
    "def f(a):\n m = a[0]\n for x in a:\n  if x > m:\n   m = x\n return m",
    "total = 0\nfor x in a:\n total += x\nreturn total",
    "for x in a:\n if x in counts:\n  counts[x] += 1\n else:\n  counts[x] = 1",
    "for x in a:\n counts[x] = counts.get(x, 0) + 1",
    # Bubble sort, binary search and merging
    "n = len(a)\nfor i in range(n):\n for j in range(0, n - i - 1):\n  if a[j] > a[j + 1]:\n"
    "   a[j], a[j + 1] = a[j + 1], a[j]\nreturn a",
    "for (int i = 0; i < n - 1; i++) for (int j = 0; j < n - i - 1; j++)\n"
    " if (a[j] > a[j + 1]) { int t = a[j]; a[j] = a[j + 1]; a[j + 1] = t; }",
    "def f(a, x):\n lo = 0\n hi = len(a) - 1\n while lo <= hi:\n  mid = (lo + hi) // 2\n  if a[mid] == x:\n"
    "   return mid\n  elif a[mid] < x:\n   lo = mid + 1\n  else:\n   hi = mid - 1\n return -1",
    "while (lo <= hi) { int mid = lo + (hi - lo) / 2; if (a[mid] == x) return mid;\n"
    " if (a[mid] < x) lo = mid + 1; else hi = mid - 1; } return -1;",
    "while i < len(a) and j < len(b):\n if a[i] < b[j]:\n  out.append(a[i])\n  i += 1\n else:\n"
    "  out.append(b[j])\n  j += 1",
)
