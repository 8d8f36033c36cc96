// A serial command shell with line editing, history, completion and its own printf.
#include <stdarg.h>
#include <string.h>
#include "mcu.h"

#define LINE_MAX 48
#define HISTORY_DEPTH 4
#define MAX_ARGUMENTS 6

typedef struct { const char *name, *help; int (*run)(int argc, char **argv); uint8_t min_arguments; } command_t;
typedef struct { const char *name; uint16_t *value; uint16_t minimum, maximum; } setting_t;
enum { SHELL_OK, SHELL_USAGE, SHELL_RANGE, SHELL_UNKNOWN };

static char line[LINE_MAX], history[HISTORY_DEPTH][LINE_MAX], tx_buffer[64];
static uint8_t length, cursor, history_count, history_position, escape_state, tx_count;
static uint16_t brightness = 80, timeout = 300, node_id = 1;
static volatile uint32_t uptime_ms;
static const setting_t settings[] = {{"brightness", &brightness, 0, 100}, {"timeout", &timeout, 10, 3600}, {"node", &node_id, 1, 247}};

static void put_char(char c) {
  if (c == '\n') put_char('\r');
  while (!(UART1->STAT & UART_TXE)) {}
  UART1->DATA = c;
  tx_buffer[tx_count++] = c;
  if (c == '\n' || tx_count == sizeof tx_buffer) {
    report(tx_buffer, tx_count);
    tx_count = 0;
  }
}

static void put_string(const char *text) { while (*text) put_char(*text++); }

static void put_number(uint32_t value, uint8_t base, int8_t width, char pad) {
  char digits[11];
  int8_t count = 0;
  do {
    uint8_t digit = value % base;
    digits[count++] = digit < 10 ? '0' + digit : 'a' + digit - 10;
    value /= base;
  } while (value);
  while (width-- > count) put_char(pad);
  while (count) put_char(digits[--count]);
}

static void print(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format != '%') {
      put_char(*format);
      continue;
    }
    char pad = *++format == '0' ? '0' : ' ';
    int8_t width = 0;
    while (*format >= '0' && *format <= '9') width = width * 10 + *format++ - '0';
    switch (*format) {
    case 'c': put_char(va_arg(arguments, int)); break;
    case 'u': put_number(va_arg(arguments, unsigned), 10, width, pad); break;
    case 'x': put_number(va_arg(arguments, unsigned), 16, width, pad); break;
    case 'd': {
      int value = va_arg(arguments, int);
      if (value < 0) put_char('-');
      put_number(value < 0 ? -value : value, 10, width, pad);
      break;
    }
    case 's': {
      const char *text = va_arg(arguments, const char *);
      put_string(text);
      for (int i = strlen(text); i < width; i++) put_char(' ');
      break;
    }
    default: put_char(*format);
    }
  }
  va_end(arguments);
}

static bool parse_number(const char *text, uint32_t *result) {
  uint32_t value = 0, base = 10;
  if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) base = 16, text += 2;
  if (!*text) return false;
  for (; *text; text++) {
    uint8_t digit;
    if (*text >= '0' && *text <= '9') digit = *text - '0';
    else if (*text >= 'a' && *text <= 'f') digit = *text - 'a' + 10;
    else if (*text >= 'A' && *text <= 'F') digit = *text - 'A' + 10;
    else return false;
    if (digit >= base) return false;
    value = value * base + digit;
  }
  *result = value;
  return true;
}

static int cmd_help(int argc, char **argv);

static int cmd_dump(int argc, char **argv) {
  uint32_t address, count = 16;
  if (!parse_number(argv[1], &address) || (argc > 2 && !parse_number(argv[2], &count))) return SHELL_USAGE;
  for (uint32_t row = 0; row < count; row += 8) {
    const volatile uint8_t *bytes = (const volatile uint8_t *)(address + row);
    print("%08x:", address + row);
    for (int i = 0; i < 8; i++) print(" %02x", bytes[i]);
    put_string("  ");
    for (int i = 0; i < 8; i++) {
      uint8_t byte = bytes[i];
      put_char(byte >= ' ' && byte < 127 ? byte : '.');
    }
    put_char('\n');
  }
  return SHELL_OK;
}

static int cmd_poke(int argc, char **argv) {
  uint32_t address, value;
  if (!parse_number(argv[1], &address) || !parse_number(argv[2], &value)) return SHELL_USAGE;
  if (address & 3) return SHELL_RANGE;
  *(volatile uint32_t *)address = value;
  return SHELL_OK;
}

static int cmd_gpio(int argc, char **argv) {
  static GPIO_Type *const ports[] = {GPIOA, GPIOB, GPIOC};
  uint32_t pin;
  if (argv[1][0] < 'a' || argv[1][0] > 'c' || !parse_number(argv[1] + 1, &pin)) return SHELL_USAGE;
  if (pin > 15) return SHELL_RANGE;
  GPIO_Type *port = ports[argv[1][0] - 'a'];
  if (argc == 2) print("P%c%u is %s\n", argv[1][0] - 32, pin, port->OUT & BIT(pin) ? "high" : "low");
  else if (!strcmp(argv[2], "on")) port->OUT |= BIT(pin);
  else if (!strcmp(argv[2], "off")) port->OUT &= ~BIT(pin);
  else if (!strcmp(argv[2], "toggle")) port->OUT ^= BIT(pin);
  else return SHELL_USAGE;
  return SHELL_OK;
}

static int cmd_set(int argc, char **argv) {
  for (const setting_t *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
    if (argc == 1) {
      print("%12s%5u (%u..%u)\n", setting->name, *setting->value, setting->minimum, setting->maximum);
    } else if (!strcmp(argv[1], setting->name)) {
      uint32_t value;
      if (argc != 3 || !parse_number(argv[2], &value)) return SHELL_USAGE;
      if (value < setting->minimum || value > setting->maximum) return SHELL_RANGE;
      *setting->value = value;
      return SHELL_OK;
    }
  }
  return argc == 1 ? SHELL_OK : SHELL_UNKNOWN;
}

static int cmd_status(int argc, char **argv) {
  uint32_t seconds = uptime_ms / 1000;
  print("up %u:%02u:%02u\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
  print("core %d C\n", (1430 - (int)(ADC1->RDATA * 3300 / 4096)) * 10 / 43 + 25);
  return SHELL_OK;
}

static const command_t commands[] = {
    {"help", "list commands", cmd_help, 0},         {"dump", "ADDRESS [COUNT]", cmd_dump, 1}, {"poke", "ADDRESS VALUE", cmd_poke, 2},
    {"gpio", "PIN [on|off|toggle]", cmd_gpio, 1}, {"set", "[NAME VALUE]", cmd_set, 0},      {"status", "uptime and temperature", cmd_status, 0}};

static int cmd_help(int argc, char **argv) {
  for (size_t i = 0; i < ARRAY_SIZE(commands); i++) print("%8s%s\n", commands[i].name, commands[i].help);
  return SHELL_OK;
}

static void execute(char *text) {
  static const char *const messages[] = {"ok", "bad arguments", "out of range", "not found"};
  char *argv[MAX_ARGUMENTS];
  int argc = 0, status = SHELL_UNKNOWN;
  while (*text && argc < MAX_ARGUMENTS) {
    while (*text == ' ') text++;
    if (!*text) break;
    char end = *text == '"' ? *text++ : ' ';
    argv[argc++] = text;
    while (*text && *text != end) text++;
    if (*text) *text++ = '\0';
  }
  if (argc == 0) return;
  for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
    if (!strcmp(argv[0], commands[i].name)) status = argc > commands[i].min_arguments ? commands[i].run(argc, argv) : SHELL_USAGE;
  if (status != SHELL_OK) print("%s: %s\n", argv[0], messages[status]);
}

static void redraw(void) {
  line[length] = '\0';
  print("\r\033[K> %s", line);
  if (cursor < length) print("\033[%uD", length - cursor);
}

static void replace_line(const char *text) {
  strcpy(line, text);
  cursor = length = strlen(line);
}

static void shell_input(char c) {
  if (escape_state == 1) {
    escape_state = c == '[' ? 2 : 0;
    return;
  }
  if (escape_state == 2) {
    escape_state = 0;
    if (c == 'A' && history_position < history_count && history_position < HISTORY_DEPTH)
      replace_line(history[(history_count - ++history_position) % HISTORY_DEPTH]);
    else if (c == 'B' && history_position > 1) replace_line(history[(history_count - --history_position) % HISTORY_DEPTH]);
    else if (c == 'C' && cursor < length) cursor++;
    else if (c == 'D' && cursor > 0) cursor--;
    redraw();
    return;
  }
  switch (c) {
  case 27: escape_state = 1; return;
  case 1: cursor = 0; break;
  case 5: cursor = length; break;
  case 3: put_string("^C\n"); length = cursor = 0; break;
  case '\b':
  case 127:
    if (cursor == 0) return;
    memmove(line + cursor - 1, line + cursor, length - cursor);
    cursor--, length--;
    break;
  case '\t':
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
      if (length && !strncmp(line, commands[i].name, length)) replace_line(commands[i].name);
    break;
  case '\r':
    put_char('\n');
    if (length) strcpy(history[history_count++ % HISTORY_DEPTH], line);
    execute(line);
    length = cursor = history_position = 0;
    break;
  default:
    if (c < ' ' || length >= LINE_MAX - 1) return;
    memmove(line + cursor + 1, line + cursor, length - cursor);
    line[cursor++] = c;
    length++;
  }
  redraw();
}

int main(void) {
  UART1->STAT = UART_TXE;
  ADC1->RDATA = 1990;
  for (const char *key = opaque("he\t\rpoke 0xf30000 0x6c6C6548\rdump 0xf30000 12\rgpio b7 on\rgpio b7\r\033[A\033[A\b\bx\033[D\033[C\005\r"
                                "set timeout 5\rset \"node\" 17\ret\001s\rjunk\003nope\rpoke 1\rst\t\r"); *key; key++) {
    uptime_ms += 54321;
    shell_input(*key);
  }
  return 0;
}
