// The work of kernels.kr, as a C programmer would write it.
#include <math.h>
#include <stdint.h>

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

void saxpy(float* restrict y, const float* restrict x, int n) {
  for (int i = 0; i < n; ++i) y[i] = 0.5F * x[i] + y[i];
}

void stencil(float* restrict y, const float* restrict x, int n) {
  for (int row = 1; row < n - 1; ++row) {
    for (int i = row * n + 1; i < row * n + n - 1; ++i)
      y[i] = 0.2F * (x[i] + x[i - 1] + x[i + 1] + x[i - n] + x[i + n]);
  }
}

void blur(float* restrict y, const float* restrict x, int n) {
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int dy = -2; dy <= 2; ++dy) {
        for (int dx = -2; dx <= 2; ++dx)
          sum += x[clamp(row + dy, 0, n - 1) * n + clamp(column + dx, 0, n - 1)];
      }
      y[row * n + column] = sum * 0.04F;
    }
  }
}

void nbody(float* restrict pull, const float* restrict bodies, int n) {
  for (int i = 0; i < n; ++i) {
    const float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
      const float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
      const float near = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
      const float strength = bodies[4 * j + 3] * near * near * near;
      ax += dx * strength, ay += dy * strength, az += dz * strength;
    }
    pull[3 * i] = ax, pull[3 * i + 1] = ay, pull[3 * i + 2] = az;
  }
}

void mandelbrot(int* restrict steps, int n) {
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      const float a = 3.0F * column / n - 2, b = 3.0F * row / n - 1.5F;
      float x = 0, y = 0;
      int step = 0;
      for (; step < 256 && x * x + y * y < 4; ++step) {
        const float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
      }
      steps[row * n + column] = step;
    }
  }
}

void spmv(float* restrict y, const int* starts, const int* columns, const float* values, const float* x,
          int n) {
  for (int row = 0; row < n; ++row) {
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
    y[row] = sum;
  }
}

void histogram(int* restrict counts, const uint8_t* restrict x, int n) {
  for (int i = 0; i < n; ++i) ++counts[x[i]];
}

void row_sum(float* restrict y, const float* restrict x, int n) {
  for (int row = 0; row < n; ++row) {
    float sum = 0;
    for (int i = 0; i < n; ++i) sum += x[row * n + i];
    y[row] = sum;
  }
}

void transpose(float* restrict y, const float* restrict x, int n) {
  for (int top = 0; top < n; top += 16) {
    for (int left = 0; left < n; left += 16) {
      for (int column = left; column < left + 16; ++column) {
        for (int row = top; row < top + 16; ++row) y[column * n + row] = x[row * n + column];
      }
    }
  }
}

// In the order whose inner loop vectorizes.
void gemm(float* restrict c, const float* restrict a, const float* restrict b, int n) {
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) c[row * n + column] = 0;
    for (int k = 0; k < n; ++k) {
      for (int column = 0; column < n; ++column) c[row * n + column] += a[row * n + k] * b[k * n + column];
    }
  }
}
