// A thermostat: clock and pin set-up in a vendor library's style, an I2C sensor, a weekly schedule and a heat pump's state machine.
// held-out: yes
#include "mcu.h"

typedef enum { HAL_OK, HAL_ERROR, HAL_BUSY, HAL_TIMEOUT } hal_status_t;
typedef enum { PIN_ANALOG = 0x00, PIN_FLOATING = 0x04, PIN_PULL_DOWN = 0x28, PIN_PULL_UP = 0x48, PIN_OUTPUT = 0x10, PIN_ALTERNATE_OPEN = 0x1c } pin_mode_t;
typedef struct { uint16_t pins; uint8_t speed; pin_mode_t mode; } gpio_config_t;
typedef enum { IDLE, FAN_LEAD, HEATING, COOLING, FAN_TRAIL, LOCKOUT, SENSOR_FAULT } hvac_state_t;
typedef struct { uint8_t days, hour, minute; int16_t heat, cool; } period_t;

enum { I2C_START_SENT = 1, I2C_ADDRESSED = 2, I2C_DONE = 4, I2C_RXNE = 0x40, I2C_TXE = 0x80, I2C_NACK = 0x400 };
enum { RELAY_FAN = 1, RELAY_COMPRESSOR = 2, RELAY_REVERSE = 4, RELAY_AUXILIARY = 8 };
#define SENSOR_ADDRESS 0x44

static const period_t schedule[] = {{0x1f, 6, 30, 2100, 2500}, {0x1f, 8, 15, 1700, 2800}, {0x60, 8, 0, 2100, 2500}, {0x1f, 17, 30, 2150, 2450}, {0x7f, 22, 0, 1650, 2600}};
static uint32_t core_clock = 8000000;
static hvac_state_t state;
static int16_t temperature, recent[5], heat_point = 1800, cool_point = 2700;
static uint16_t humidity, state_minutes, compressor_minutes;
static uint8_t weekday, hour, minute, sensor_errors, recent_count;
static bool wants_heat;

static hal_status_t wait_bits(__IO uint32_t *reg, uint32_t mask, uint32_t value) {
  for (uint16_t timeout = 0x2000; timeout; timeout--)
    if ((*reg & mask) == value) return HAL_OK;
  return HAL_TIMEOUT;
}

static hal_status_t clock_init(uint8_t multiplier) {
  if (multiplier < 2 || multiplier > 16) return HAL_ERROR;
  RCC->CTLR |= BIT(16);
  if (wait_bits(&RCC->CTLR, BIT(17), BIT(17)) != HAL_OK) return HAL_TIMEOUT;
  uint32_t frequency = 8000000 * multiplier;
  MODIFY_REG(FLASH->ACTL, 7, frequency <= 24000000 ? 0 : frequency <= 48000000 ? 1 : 2);
  MODIFY_REG(RCC->CFGR, 0xf << 4, 0);
  MODIFY_REG(RCC->CFGR, 7 << 8, 4 << 8);
  MODIFY_REG(RCC->CFGR, 0x3f << 16, BIT(16) | (multiplier - 2) << 18);
  RCC->CTLR |= BIT(24);
  if (wait_bits(&RCC->CTLR, BIT(25), BIT(25)) != HAL_OK) return HAL_TIMEOUT;
  MODIFY_REG(RCC->CFGR, 3, 2);
  if (wait_bits(&RCC->CFGR, 0xc, 8) != HAL_OK) return HAL_TIMEOUT;
  core_clock = frequency;
  return HAL_OK;
}

static void gpio_init(GPIO_Type *port, const gpio_config_t *config) {
  uint32_t mode = config->mode & 0x0f;
  if (config->mode & 0x10) mode |= config->speed;
  for (uint8_t pin = 0; pin < 16; pin++) {
    if (!(config->pins & BIT(pin))) continue;
    if (pin < 8) MODIFY_REG(port->CFGL, 0xfu << (pin * 4), mode << (pin * 4));
    else MODIFY_REG(port->CFGH, 0xfu << ((pin - 8) * 4), mode << ((pin - 8) * 4));
    if (config->mode == PIN_PULL_DOWN) port->BCR = BIT(pin);
    if (config->mode == PIN_PULL_UP) port->BSR = BIT(pin);
  }
}

static void i2c_init(I2C_Type *bus, uint32_t speed) {
  uint32_t clock = core_clock / 2;
  bus->CTL1 |= BIT(15);
  bus->CTL1 &= ~BIT(15);
  MODIFY_REG(bus->CTL2, 0x3f, clock / 1000000);
  if (speed <= 100000) {
    uint16_t divider = clock / (speed * 2);
    bus->CKCFG = divider < 4 ? 4 : divider;
  } else {
    bus->CKCFG = BIT(15) | clock / (speed * 3);
  }
  bus->CTL1 |= BIT(0);
}

static void board_init(void) {
  gpio_config_t config = {0};
  RCC->APB2EN |= BIT(0) | BIT(2) | BIT(3) | BIT(4);
  RCC->APB1EN |= BIT(21);
  config.pins = 0x000f;
  config.mode = PIN_OUTPUT;
  config.speed = 2;
  gpio_init(GPIOA, &config);
  config.pins = BIT(6) | BIT(7);
  config.mode = PIN_ALTERNATE_OPEN;
  config.speed = 3;
  gpio_init(GPIOB, &config);
  config.pins = BIT(13) | BIT(14) | BIT(15);
  config.mode = PIN_PULL_UP;
  gpio_init(GPIOC, &config);
  i2c_init(I2C1, opaque_int(100000));
  WDG->CTL = 0x5555;
  WDG->PSC = 6;
  WDG->RELOAD = 0xfff;
  WDG->CTL = 0xcccc;
}

static hal_status_t i2c_wait(I2C_Type *bus, uint16_t flag) {
  for (uint16_t timeout = 1000; !(bus->STAT1 & flag); timeout--) {
    if (bus->STAT1 & I2C_NACK) {
      bus->STAT1 &= ~I2C_NACK;
      bus->CTL1 |= BIT(9);
      return HAL_ERROR;
    }
    if (timeout == 0) return HAL_TIMEOUT;
  }
  return HAL_OK;
}

static hal_status_t i2c_start(I2C_Type *bus, uint8_t address, bool read) {
  hal_status_t status;
  bus->CTL1 |= BIT(8) | BIT(10);
  if ((status = i2c_wait(bus, I2C_START_SENT)) != HAL_OK) return status;
  bus->DATA = address << 1 | read;
  if ((status = i2c_wait(bus, I2C_ADDRESSED)) != HAL_OK) return status;
  (void)bus->STAT2;
  return HAL_OK;
}

static hal_status_t i2c_transfer(I2C_Type *bus, uint8_t address, const uint8_t *out, uint8_t out_size, uint8_t *in, uint8_t in_size) {
  hal_status_t status;
  if (bus->STAT2 & BIT(1)) return HAL_BUSY;
  if ((status = i2c_start(bus, address, false)) != HAL_OK) return status;
  while (out_size--) {
    if ((status = i2c_wait(bus, I2C_TXE)) != HAL_OK) return status;
    bus->DATA = *out++;
  }
  if ((status = i2c_wait(bus, I2C_DONE)) != HAL_OK) return status;
  if (in_size && (status = i2c_start(bus, address, true)) != HAL_OK) return status;
  for (uint8_t i = 0; i < in_size; i++) {
    if (i == in_size - 1) bus->CTL1 &= ~BIT(10);
    if ((status = i2c_wait(bus, I2C_RXNE)) != HAL_OK) return status;
    in[i] = (&bus->DATA)[16 + i]; // the controller's receive queue
  }
  bus->CTL1 |= BIT(9);
  return HAL_OK;
}

static uint8_t crc8(const uint8_t *data, uint8_t size) {
  uint8_t crc = 0xff;
  for (uint8_t i = 0; i < size; i++) {
    crc ^= data[i];
    for (uint8_t bit = 8; bit > 0; bit--) crc = crc & 0x80 ? (crc << 1) ^ 0x31 : crc << 1;
  }
  return crc;
}

static int16_t median(int16_t value) {
  int16_t sorted[ARRAY_SIZE(recent)];
  for (uint8_t i = ARRAY_SIZE(recent) - 1; i > 0; i--) recent[i] = recent[i - 1];
  recent[0] = value;
  if (recent_count < ARRAY_SIZE(recent)) recent_count++;
  for (uint8_t i = 0; i < recent_count; i++) {
    uint8_t j = i;
    for (; j > 0 && sorted[j - 1] > recent[i]; j--) sorted[j] = sorted[j - 1];
    sorted[j] = recent[i];
  }
  return sorted[recent_count / 2];
}

static bool read_sensor(void) {
  const uint8_t command[] = {0x2c, 0x06};
  uint8_t raw[6];
  if (i2c_transfer(I2C1, SENSOR_ADDRESS, command, sizeof command, raw, sizeof raw) != HAL_OK) return false;
  if (crc8(raw, 2) != raw[2] || crc8(raw + 3, 2) != raw[5]) return false;
  temperature = median(-4500 + 17500 * (raw[0] << 8 | raw[1]) / 65535);
  humidity = 1000 * (raw[3] << 8 | raw[4]) / 65535;
  return true;
}

static void advance_clock(void) {
  if (++minute == 60) {
    minute = 0;
    if (++hour == 24) {
      hour = 0;
      weekday = (weekday + 1) % 7;
    }
  }
  for (uint8_t i = 0; i < ARRAY_SIZE(schedule); i++) {
    if ((schedule[i].days & BIT(weekday)) && schedule[i].hour == hour && schedule[i].minute == minute) {
      heat_point = schedule[i].heat;
      cool_point = schedule[i].cool;
    }
  }
}

static void change_state(hvac_state_t next) {
  uint8_t relays = 0;
  switch (next) {
  case FAN_LEAD:
  case FAN_TRAIL: relays = RELAY_FAN; break;
  case HEATING: relays = RELAY_FAN | RELAY_COMPRESSOR; break;
  case COOLING: relays = RELAY_FAN | RELAY_COMPRESSOR | RELAY_REVERSE; break;
  default: break;
  }
  MODIFY_REG(GPIOA->OUT, 0xf, relays);
  state = next;
  state_minutes = 0;
  int16_t entry[] = {next, hour * 60 + minute, temperature, humidity, compressor_minutes, relays};
  report(entry, sizeof entry);
}

static void control_step(void) {
  if (read_sensor()) sensor_errors = 0;
  else if (sensor_errors < 255) sensor_errors++;
  if (sensor_errors >= 3 && state != SENSOR_FAULT) change_state(SENSOR_FAULT);
  int16_t cool_target = humidity > 650 ? cool_point - 100 : cool_point;
  state_minutes++;
  switch (state) {
  case IDLE:
    wants_heat = temperature < heat_point - 50;
    if (wants_heat || temperature > cool_target + 50) change_state(FAN_LEAD);
    break;
  case FAN_LEAD: change_state(wants_heat ? HEATING : COOLING); break;
  case HEATING:
    compressor_minutes++;
    if (state_minutes > 20 && temperature < heat_point - 150) GPIOA->OUT |= RELAY_AUXILIARY;
    if (state_minutes >= 5 && temperature > heat_point + 50) change_state(FAN_TRAIL);
    break;
  case COOLING:
    compressor_minutes++;
    if (state_minutes >= 5 && temperature < cool_target - 50) change_state(FAN_TRAIL);
    break;
  case FAN_TRAIL: if (state_minutes >= 2) change_state(LOCKOUT); break;
  case LOCKOUT: if (state_minutes >= 5) change_state(IDLE); break;
  case SENSOR_FAULT:
    if (sensor_errors == 0) change_state(LOCKOUT);
    else if (state_minutes % 4 == 0) i2c_init(I2C1, 50000);
    break;
  }
  WDG->CTL = 0xaaaa;
}

int main(void) {
  uint16_t room = 23000;
  RCC->CTLR = BIT(17) | BIT(25);
  RCC->CFGR = 8;
  if (clock_init(opaque_int(9)) != HAL_OK) return 1;
  board_init();
  for (int step = 0; step < opaque_int(1500); step++) {
    room += state == HEATING ? 30 : state == COOLING ? -40 : step < 700 ? -9 : 14;
    uint8_t reading[3] = {room >> 8, room};
    reading[2] = crc8(reading, 2);
    for (int i = 0; i < 6; i++) (&I2C1->DATA)[16 + i] = reading[i % 3];
    I2C1->STAT1 = step % 400 > 390 ? I2C_NACK : 0xff;
    advance_clock();
    control_step();
  }
  REPORT_DEVICE(RCC);
  REPORT_DEVICE(GPIOA);
  REPORT_DEVICE(GPIOC);
  REPORT_DEVICE(I2C1);
  return 0;
}
