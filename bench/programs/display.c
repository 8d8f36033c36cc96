// A colour LCD driver on SPI, with its init sequence, drawing primitives and a small dashboard.
#include "mcu.h"

#define LCD_CS BIT(4)
#define LCD_DC BIT(3)
#define LCD_RESET BIT(2)
#define SPI_TXE BIT(1)
#define SPI_BUSY BIT(7)
#define RGB(r, g, b) ((uint16_t)(((r) & 0xf8) << 8 | ((g) & 0xfc) << 3 | (b) >> 3))
#define SWAP(a, b) do { int16_t t = a; a = b; b = t; } while (0)

enum { SWRESET = 0x01, SLPOUT = 0x11, NORON = 0x13, INVOFF = 0x20, DISPON = 0x29, CASET, RASET, RAMWR, MADCTL = 0x36, COLMOD = 0x3a };

static const uint8_t font[][5] = {
    {0x3e, 0x51, 0x49, 0x45, 0x3e}, {0x00, 0x42, 0x7f, 0x40, 0x00}, {0x62, 0x51, 0x49, 0x49, 0x46}, {0x22, 0x41, 0x49, 0x49, 0x36},
    {0x18, 0x14, 0x12, 0x7f, 0x10}, {0x2f, 0x49, 0x49, 0x49, 0x31}, {0x3e, 0x49, 0x49, 0x49, 0x32}, {0x01, 0x71, 0x09, 0x05, 0x03},
    {0x36, 0x49, 0x49, 0x49, 0x36}, {0x26, 0x49, 0x49, 0x49, 0x3e}, {0x00, 0x36, 0x36, 0x00, 0x00}};
static const uint8_t battery_icon[] = {0xff, 0xf0, 0x80, 0x10, 0xb6, 0xdc, 0xb6, 0xdc, 0x80, 0x10, 0xff, 0xf0};

static int16_t width, height, cursor_x, cursor_y;
static uint8_t x_offset, y_offset, text_scale = 1;
static uint16_t text_color, text_background;
static uint32_t bus_trace;

static void delay_ms(uint16_t ms) { for (volatile uint32_t i = 0; i < ms * 4u; i++) {} }

static void spi_write(uint8_t byte) {
  while (!(SPI1->STAT & SPI_TXE)) {}
  SPI1->DATA = byte;
  bus_trace = bus_trace * 33 + byte + GPIOA->OUT;
}

static void lcd_command(uint8_t command) {
  while (SPI1->STAT & SPI_BUSY) {}
  GPIOA->OUT &= ~LCD_DC;
  spi_write(command);
  while (SPI1->STAT & SPI_BUSY) {}
  GPIOA->OUT |= LCD_DC;
}

static void lcd_data16(uint16_t value) {
  spi_write(value >> 8);
  spi_write(value);
}

static void lcd_set_rotation(uint8_t rotation) {
  lcd_command(MADCTL);
  switch (rotation & 3) {
  case 0: spi_write(0xc8); width = 80; height = 160; x_offset = 26; y_offset = 1; break;
  case 1: spi_write(0xa8); width = 160; height = 80; x_offset = 1; y_offset = 26; break;
  case 2: spi_write(0x08); width = 80; height = 160; x_offset = 26; y_offset = 1; break;
  case 3: spi_write(0x68); width = 160; height = 80; x_offset = 1; y_offset = 26; break;
  }
}

static void lcd_init(void) {
  static const uint8_t gamma[2][16] = {{2, 28, 7, 18, 55, 50, 41, 45, 41, 37, 43, 57, 0, 1, 3, 16}, {3, 29, 7, 6, 46, 44, 41, 45, 46, 46, 55, 63, 0, 0, 2, 16}};
  RCC->APB2EN |= BIT(2) | BIT(12);
  MODIFY_REG(GPIOA->CFGL, 0xf0ffff00, 0xb0b33300);
  SPI1->CTL1 = BIT(15) | BIT(14) | BIT(9) | BIT(8) | BIT(2);
  SPI1->CTL1 |= BIT(6);
  GPIOA->OUT &= ~(LCD_RESET | LCD_CS);
  delay_ms(10);
  GPIOA->OUT |= LCD_RESET;
  delay_ms(120);
  lcd_command(SWRESET);
  delay_ms(150);
  lcd_command(SLPOUT);
  delay_ms(255);
  lcd_command(0xb1); spi_write(0x01); spi_write(0x2c); spi_write(0x2d);
  lcd_command(0xb2); spi_write(0x01); spi_write(0x2c); spi_write(0x2d);
  lcd_command(0xb3); spi_write(0x01); spi_write(0x2c); spi_write(0x2d); spi_write(0x01); spi_write(0x2c); spi_write(0x2d);
  lcd_command(0xb4); spi_write(0x07);
  lcd_command(0xc0); spi_write(0xa2); spi_write(0x02); spi_write(0x84);
  lcd_command(0xc1); spi_write(0xc5);
  lcd_command(0xc2); spi_write(0x0a); spi_write(0x00);
  lcd_command(0xc3); spi_write(0x8a); spi_write(0x2a);
  lcd_command(0xc4); spi_write(0x8a); spi_write(0xee);
  lcd_command(0xc5); spi_write(0x0e);
  lcd_command(INVOFF);
  lcd_command(COLMOD); spi_write(0x05);
  for (uint8_t curve = 0; curve < 2; curve++) {
    lcd_command(0xe0 + curve);
    for (uint8_t i = 0; i < 16; i++) spi_write(gamma[curve][i]);
  }
  lcd_command(NORON);
  delay_ms(10);
  lcd_command(DISPON);
  delay_ms(100);
}

static void set_window(int16_t x, int16_t y, int16_t w, int16_t h) {
  lcd_command(CASET);
  lcd_data16(x + x_offset);
  lcd_data16(x + w - 1 + x_offset);
  lcd_command(RASET);
  lcd_data16(y + y_offset);
  lcd_data16(y + h - 1 + y_offset);
  lcd_command(RAMWR);
}

static void fill_rect(int16_t x, int16_t y, int16_t w, int16_t h, uint16_t color) {
  if (x < 0) { w += x; x = 0; }
  if (y < 0) { h += y; y = 0; }
  if (x + w > width) w = width - x;
  if (y + h > height) h = height - y;
  if (w <= 0 || h <= 0) return;
  set_window(x, y, w, h);
  for (uint32_t count = (uint32_t)w * h; count; count--) lcd_data16(color);
}

static void draw_pixel(int16_t x, int16_t y, uint16_t color) {
  if (x < 0 || x >= width || y < 0 || y >= height) return;
  set_window(x, y, 1, 1);
  lcd_data16(color);
}

static void draw_rect(int16_t x, int16_t y, int16_t w, int16_t h, uint16_t color) {
  fill_rect(x, y, w, 1, color);
  fill_rect(x, y + h - 1, w, 1, color);
  fill_rect(x, y, 1, h, color);
  fill_rect(x + w - 1, y, 1, h, color);
}

static void draw_line(int16_t x0, int16_t y0, int16_t x1, int16_t y1, uint16_t color) {
  int16_t dx = x1 > x0 ? x1 - x0 : x0 - x1, dy = y1 > y0 ? y1 - y0 : y0 - y1;
  bool steep = dy > dx;
  if (steep) { SWAP(x0, y0); SWAP(x1, y1); SWAP(dx, dy); }
  if (x0 > x1) { SWAP(x0, x1); SWAP(y0, y1); }
  for (int16_t error = dx / 2, step = y0 < y1 ? 1 : -1; x0 <= x1; x0++) {
    if (steep) draw_pixel(y0, x0, color);
    else draw_pixel(x0, y0, color);
    error -= dy;
    if (error < 0) {
      y0 += step;
      error += dx;
    }
  }
}

static void draw_circle(int16_t cx, int16_t cy, int16_t radius, uint16_t color) {
  for (int16_t x = 0, y = radius, decision = 1 - radius; x <= y; x++) {
    draw_pixel(cx + x, cy + y, color);
    draw_pixel(cx - x, cy + y, color);
    draw_pixel(cx + x, cy - y, color);
    draw_pixel(cx - x, cy - y, color);
    draw_pixel(cx + y, cy + x, color);
    draw_pixel(cx - y, cy + x, color);
    draw_pixel(cx + y, cy - x, color);
    draw_pixel(cx - y, cy - x, color);
    if (decision < 0) decision += 2 * x + 3;
    else decision += 2 * (x - y--) + 5;
  }
}

static void draw_bitmap(int16_t x, int16_t y, const uint8_t *bitmap, uint8_t w, uint8_t h, uint16_t color) {
  for (uint8_t row = 0; row < h; row++)
    for (uint8_t column = 0; column < w; column++)
      if (bitmap[row * ((w + 7) / 8) + column / 8] & (0x80 >> (column & 7))) draw_pixel(x + column, y + row, color);
}

static void draw_text(const char *text) {
  for (; *text; text++) {
    if (*text == '\n' || cursor_x + 6 * text_scale > width) {
      cursor_x = 0;
      cursor_y += 8 * text_scale;
      if (*text == '\n') continue;
    }
    for (uint8_t column = 0; column < 6; column++) {
      uint8_t bits = column < 5 && *text >= '0' && *text <= ':' ? font[*text - '0'][column] : 0;
      for (uint8_t row = 0; row < 8; row++, bits >>= 1)
        fill_rect(cursor_x + column * text_scale, cursor_y + row * text_scale, text_scale, text_scale, bits & 1 ? text_color : text_background);
    }
    cursor_x += 6 * text_scale;
  }
}

static uint16_t blend(uint16_t from, uint16_t to, uint8_t amount) {
  uint8_t r = ((from >> 11) * (255 - amount) + (to >> 11) * amount) / 255;
  uint8_t g = ((from >> 5 & 63) * (255 - amount) + (to >> 5 & 63) * amount) / 255;
  uint8_t b = ((from & 31) * (255 - amount) + (to & 31) * amount) / 255;
  return r << 11 | g << 5 | b;
}

static void draw_dashboard(uint16_t minutes, uint8_t charge, const uint8_t *samples) {
  char clock[] = {'0' + minutes / 600, '0' + minutes / 60 % 10, ':', '0' + minutes % 60 / 10, '0' + minutes % 10, 0};
  fill_rect(0, 0, width, 18, RGB(0, 0, 64));
  cursor_x = cursor_y = 2;
  text_scale = width > 100 ? 2 : 1;
  text_color = RGB(255, 255, 255);
  text_background = RGB(0, 0, 64);
  draw_text(clock);
  draw_bitmap(width - 16, 4, battery_icon, 14, 6, charge < 20 ? RGB(255, 0, 0) : RGB(0, 255, 0));
  draw_rect(4, 22, width - 8, 8, RGB(128, 128, 128));
  fill_rect(5, 23, (width - 10) * charge / 100, 6, blend(RGB(255, 0, 0), RGB(0, 255, 0), charge * 255 / 100));
  draw_circle(width - 10, height - 20, 14, RGB(255, 200, 0));
  for (uint8_t i = 1; i < 12; i++) draw_line((i - 1) * 8, height + 90 - samples[i - 1], i * 8, height + 90 - samples[i], RGB(0, 200, 255));
}

int main(void) {
  SPI1->STAT = SPI_TXE;
  lcd_init();
  for (int frame = 0; frame < opaque_int(4); frame++) {
    lcd_set_rotation(opaque_int(frame));
    draw_dashboard(opaque_int(587 + frame * 131), opaque_int(95 - frame * 27), sample(64) + frame * 12);
    report(&bus_trace, sizeof bus_trace);
  }
  return 0;
}
