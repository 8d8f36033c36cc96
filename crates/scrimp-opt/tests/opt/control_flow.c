int next(int);
_Noreturn void fail(void);

int nested(int rows, int columns) {
    int sum = 0;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            int cell = next(column);
            if (cell < 0) goto done;
            if (cell == 0) continue;
            do sum += next(sum); while (sum & 1);
        }
        if (sum > 100 && next(row)) break;
    }
done:
    return sum;
}

int machine(int state) {
    while (state) {
        switch (next(state)) {
        case 0: state--;
        case 1: state--; break;
        case 2: return 2;
        case 3: fail();
        default: continue;
        }
        state = next(state) || next(-state);
    }
    return 0;
}

int two_entries(int count) {
    if (count & 1) goto middle;
    while (count > 0) {
        count = next(count);
    middle:
        count = next(count - 1);
    }
    return count;
}

void endless(int start) {
    if (start)
        for (;;) next(start++);
}
