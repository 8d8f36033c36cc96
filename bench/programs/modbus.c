// A Modbus RTU slave on an interrupt-driven RS-485 port.
#include <string.h>
#include "mcu.h"

#define FRAME_MAX 128
#define COIL_COUNT 24
#define HOLDING_COUNT 16
#define INPUT_COUNT 8
#define DE_PIN BIT(8)

enum { READ_COILS = 1, READ_DISCRETE, READ_HOLDING, READ_INPUT, WRITE_COIL, WRITE_REGISTER,
       DIAGNOSTICS = 8, WRITE_COILS = 15, WRITE_REGISTERS, REPORT_ID };
typedef enum { EX_NONE, EX_FUNCTION, EX_ADDRESS, EX_VALUE } exception_t;
typedef enum { PORT_IDLE, PORT_RECEIVING, PORT_ERROR, PORT_READY, PORT_SENDING } port_state_t;

static volatile port_state_t port_state;
static uint8_t frame[FRAME_MAX];
static volatile uint8_t frame_length, send_position;
static uint8_t slave_address;
static uint8_t coils[(COIL_COUNT + 7) / 8];
static uint16_t holding[HOLDING_COUNT], inputs[INPUT_COUNT];
static uint16_t bus_messages, crc_errors, exceptions, overruns;

static uint16_t crc16(const uint8_t *data, uint16_t length) {
  uint16_t crc = 0xffff;
  while (length--) {
    crc ^= *data++;
    for (uint8_t bit = 0; bit < 8; bit++) crc = (crc & 1) ? (crc >> 1) ^ 0xa001 : crc >> 1;
  }
  return crc;
}

static uint16_t get16(const uint8_t *p) { return (uint16_t)(p[0] << 8) | p[1]; }
static void put16(uint8_t *p, uint16_t value) { p[0] = value >> 8; p[1] = value & 0xff; }

static void modbus_init(uint8_t address, uint32_t baud) {
  slave_address = address;
  RCC->APB2EN |= BIT(2) | BIT(14);
  RCC->APB1EN |= BIT(0);
  MODIFY_REG(GPIOA->CFGH, 0xfff, 0x4b3);
  UART1->BRR = (48000000 + baud / 2) / baud;
  UART1->CTL1 = BIT(13) | BIT(12) | BIT(10) | BIT(5) | BIT(3) | BIT(2);
  TIM2->PSC = 47;
  TIM2->RELOAD = baud > 19200 ? 1750 : 38500000 / baud;
  TIM2->INTEN |= BIT(0);
}

void UART1_IRQHandler(void) {
  uint32_t status = UART1->STAT;
  if (status & UART_RXNE) {
    uint8_t byte = UART1->DATA;
    if (port_state == PORT_IDLE) {
      frame_length = 0;
      port_state = PORT_RECEIVING;
    }
    if (port_state == PORT_RECEIVING) {
      if ((status & UART_ERRORS) || frame_length >= FRAME_MAX) {
        overruns++;
        port_state = PORT_ERROR;
      } else {
        frame[frame_length++] = byte;
      }
    }
    TIM2->CNT = 0;
    TIM2->CTL1 |= BIT(0);
  }
  if ((status & UART_TXE) && port_state == PORT_SENDING) {
    if (send_position < frame_length) {
      UART1->DATA = frame[send_position++];
    } else {
      UART1->CTL1 &= ~UART_TXE;
      GPIOA->BCR = DE_PIN;
      port_state = PORT_IDLE;
    }
  }
}

void TIM2_IRQHandler(void) {
  TIM2->INTF = ~BIT(0);
  TIM2->CTL1 &= ~BIT(0);
  if (port_state == PORT_RECEIVING) port_state = PORT_READY;
  else if (port_state == PORT_ERROR) port_state = PORT_IDLE;
}

static void set_coil(uint16_t index, bool on) {
  if (on) coils[index / 8] |= 1 << (index % 8);
  else coils[index / 8] &= ~(1 << (index % 8));
  if (index < 8) GPIOB->BSR = on ? BIT(index) : BIT(index + 16);
}

static exception_t read_bits(const uint8_t *bits, uint16_t limit, uint8_t *length) {
  uint16_t start = get16(&frame[2]), count = get16(&frame[4]);
  if (*length != 6 || count < 1 || count > 2000) return EX_VALUE;
  if (start + count > limit) return EX_ADDRESS;
  frame[2] = (count + 7) / 8;
  memset(&frame[3], 0, frame[2]);
  for (uint16_t i = 0; i < count; i++)
    if (bits[(start + i) / 8] & (1 << ((start + i) % 8))) frame[3 + i / 8] |= 1 << (i % 8);
  *length = 3 + frame[2];
  return EX_NONE;
}

static exception_t read_registers(const uint16_t *registers, uint16_t limit, uint8_t *length) {
  uint16_t start = get16(&frame[2]), count = get16(&frame[4]);
  if (*length != 6 || count < 1 || count > 125) return EX_VALUE;
  if (start + count > limit) return EX_ADDRESS;
  frame[2] = count * 2;
  for (uint16_t i = 0; i < count; i++) put16(&frame[3 + i * 2], registers[start + i]);
  *length = 3 + count * 2;
  return EX_NONE;
}

static exception_t execute(uint8_t *length) {
  uint16_t address = get16(&frame[2]), value = get16(&frame[4]);
  switch (frame[1]) {
  case READ_COILS: return read_bits(coils, COIL_COUNT, length);
  case READ_DISCRETE: {
    uint16_t pins = GPIOC->IN;
    uint8_t bits[2] = {pins & 0xff, pins >> 8};
    return read_bits(bits, 16, length);
  }
  case READ_HOLDING: return read_registers(holding, HOLDING_COUNT, length);
  case READ_INPUT: return read_registers(inputs, INPUT_COUNT, length);
  case WRITE_COIL:
    if (value != 0xff00 && value != 0) return EX_VALUE;
    if (address >= COIL_COUNT) return EX_ADDRESS;
    set_coil(address, value != 0);
    return EX_NONE;
  case WRITE_REGISTER:
    if (address >= HOLDING_COUNT) return EX_ADDRESS;
    holding[address] = value;
    return EX_NONE;
  case DIAGNOSTICS:
    switch (address) {
    case 0x00: break;
    case 0x0a: bus_messages = crc_errors = exceptions = overruns = 0; break;
    case 0x0b: put16(&frame[4], bus_messages); break;
    case 0x0c: put16(&frame[4], crc_errors); break;
    case 0x0d: put16(&frame[4], exceptions); break;
    case 0x12: put16(&frame[4], overruns); break;
    default: return EX_FUNCTION;
    }
    return EX_NONE;
  case WRITE_COILS:
    if (value < 1 || frame[6] != (value + 7) / 8 || *length != 7 + frame[6]) return EX_VALUE;
    if (address + value > COIL_COUNT) return EX_ADDRESS;
    for (uint16_t i = 0; i < value; i++) set_coil(address + i, frame[7 + i / 8] >> (i % 8) & 1);
    *length = 6;
    return EX_NONE;
  case WRITE_REGISTERS:
    if (value < 1 || frame[6] != value * 2 || *length != 7 + frame[6]) return EX_VALUE;
    if (address + value > HOLDING_COUNT) return EX_ADDRESS;
    for (uint16_t i = 0; i < value; i++) holding[address + i] = get16(&frame[7 + i * 2]);
    *length = 6;
    return EX_NONE;
  case REPORT_ID:
    frame[2] = 10;
    frame[3] = slave_address;
    frame[4] = 0xff;
    memcpy(&frame[5], "IO-24 v1", 8);
    *length = 13;
    return EX_NONE;
  default: return EX_FUNCTION;
  }
}

static void modbus_poll(void) {
  if (port_state != PORT_READY) return;
  bus_messages++;
  if (frame_length < 4 || crc16(frame, frame_length) != 0) {
    crc_errors++;
  } else if (frame[0] == slave_address || frame[0] == 0) {
    uint8_t length = frame_length - 2;
    exception_t exception = execute(&length);
    if (exception != EX_NONE) {
      exceptions++;
      frame[1] |= 0x80;
      frame[2] = exception;
      length = 3;
    }
    if (frame[0] != 0) {
      uint16_t crc = crc16(frame, length);
      frame[length++] = crc & 0xff;
      frame[length++] = crc >> 8;
      frame_length = length;
      send_position = 0;
      port_state = PORT_SENDING;
      GPIOA->BSR = DE_PIN;
      UART1->CTL1 |= UART_TXE;
      return;
    }
  }
  port_state = PORT_IDLE;
}

static void receive(uint8_t byte) {
  UART1->STAT = UART_RXNE;
  UART1->DATA = byte;
  RAISE(UART1_IRQHandler);
}

int main(void) {
  static const uint8_t requests[] = {
      6, 7, 6, 0, 3, 0x12, 0x34,  11, 7, 16, 0, 4, 0, 2, 4, 1, 2, 3, 4,  6, 7, 3, 0, 2, 0, 5,  6, 7, 5, 0, 2, 0xff, 0,
      9, 0, 15, 0, 5, 0, 11, 2, 0xa5, 6,  6, 7, 1, 0, 1, 0, 20,  6, 7, 2, 0, 3, 0, 9,  6, 7, 4, 0, 0, 0, 8,  6, 7, 4, 0, 7, 0, 2,
      2, 7, 17,  2, 7, 99,  1, 7,  6, 9, 3, 0, 0, 0, 1,  6, 7, 8, 0, 11, 0, 0,  6, 7, 8, 0, 12, 0, 0,  6, 7, 8, 0, 13, 0, 0,  0};
  modbus_init(opaque_int(7), opaque_int(9600));
  GPIOC->IN = 0x5a3c;
  for (const uint8_t *request = opaque(requests); *request; request += *request + 1) {
    uint16_t crc = crc16(request + 1, *request);
    inputs[crc % INPUT_COUNT] = crc;
    for (int i = 1; i <= *request; i++) receive(request[i]);
    receive(crc);
    receive(crc >> 8);
    RAISE(TIM2_IRQHandler);
    modbus_poll();
    UART1->STAT = UART_TXE;
    while (port_state == PORT_SENDING) RAISE(UART1_IRQHandler);
    report(frame, frame_length);
  }
  REPORT_DEVICE(UART1);
  REPORT_DEVICE(TIM2);
  REPORT_DEVICE(GPIOB);
  return 0;
}
