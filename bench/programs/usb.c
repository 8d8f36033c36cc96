// A USB HID keyboard: descriptors, the control endpoint and a key matrix.
// held-out: yes
#include <string.h>
#include "mcu.h"

typedef struct {
  __IO uint8_t CTRL, PORT, INT_EN, ADDRESS, INT_FLAG, INT_STATUS;
  __IO uint16_t RX_LENGTH;
  struct { __IO uint16_t TX_LENGTH; __IO uint8_t TX_CTRL, RX_CTRL; } EP[4];
  uint8_t BUFFER[4][64];
} USB_Type;
#define USB ((USB_Type *)(PERIPH_BASE + 0x23400))

#define EP0_SIZE 8
#define LE16(value) ((value) & 0xff), ((value) >> 8)
enum { FLAG_RESET = 1, FLAG_TRANSFER = 2, FLAG_SUSPEND = 4 };
enum { TOKEN_OUT = 0x00, TOKEN_IN = 0x20, TOKEN_SETUP = 0x30 };
enum { EP_ACK = 0, EP_NAK = 2, EP_STALL = 3, EP_RESPONSE = 3, EP_TOGGLE = 4 };
enum { GET_STATUS, CLEAR_FEATURE, SET_FEATURE = 3, SET_ADDRESS = 5, GET_DESCRIPTOR, GET_CONFIGURATION = 8, SET_CONFIGURATION, GET_INTERFACE, SET_INTERFACE };
enum { GET_REPORT = 1, GET_IDLE, GET_PROTOCOL, SET_REPORT = 9, SET_IDLE, SET_PROTOCOL };

typedef struct __attribute__((packed)) {
  uint8_t recipient : 5, type : 2, to_host : 1;
  uint8_t bRequest;
  uint16_t wValue, wIndex, wLength;
} setup_t;
typedef struct { uint8_t modifiers, reserved, keys[6]; } key_report_t;

static const uint8_t report_descriptor[] = {5, 1, 9, 6, 0xa1, 1, 5, 7, 0x19, 0xe0, 0x29, 0xe7, 0x15, 0, 0x25, 1, 0x75, 1, 0x95, 8, 0x81, 2,
                                            0x95, 7, 0x75, 8, 0x25, 0x65, 0x19, 0, 0x29, 0x65, 0x81, 0, 0xc0};
static const uint8_t device_descriptor[] = {18, 1, LE16(0x0110), 0, 0, 0, EP0_SIZE, LE16(0x1209), LE16(0x0001), LE16(0x0102), 1, 2, 3, 1};
static const uint8_t configuration_descriptor[] = {9, 2, LE16(34), 1, 1, 0, 0xa0, 50,  9, 4, 0, 0, 1, 3, 1, 1, 0,
                                                   9, 0x21, LE16(0x0111), 0, 1, 0x22, LE16(sizeof report_descriptor),  7, 5, 0x81, 3, LE16(8), 10};
static const char *const strings[] = {"Example Devices", "Macro pad"};
static const uint8_t keymap[4][4] = {{0x1e, 0x1f, 0x20, 0x04}, {0x21, 0x22, 0x23, 0x05}, {0x24, 0x25, 0x26, 0x06}, {0xe0, 0x27, 0xe1, 0x28}};

static setup_t setup;
static const uint8_t *tx_data;
static uint16_t tx_remaining;
static uint8_t reply[40], configuration, pending_address, idle_rate, protocol = 1, debounce[4][4];
static bool remote_wakeup;
static volatile bool suspended, report_busy;
static key_report_t last_report;

static uint16_t string_descriptor(uint8_t index) {
  uint8_t length = 2;
  if (index == 0) {
    reply[length++] = 0x09;
    reply[length++] = 0x04;
  } else if (index == 3) {
    uint32_t id = FLASH->OBKEY;
    for (int8_t shift = 28; shift >= 0; shift -= 4) {
      uint8_t digit = (id >> shift) & 0xf;
      reply[length++] = digit < 10 ? '0' + digit : 'A' + digit - 10;
      reply[length++] = 0;
    }
  } else if (index <= ARRAY_SIZE(strings)) {
    for (const char *c = strings[index - 1]; *c && length < sizeof reply; c++) {
      reply[length++] = *c;
      reply[length++] = 0;
    }
  } else {
    return 0;
  }
  reply[0] = length;
  reply[1] = 3;
  return length;
}

static bool send(const void *data, uint16_t length) {
  tx_data = data;
  tx_remaining = length < setup.wLength ? length : setup.wLength;
  return length != 0;
}

static bool standard_request(void) {
  switch (setup.bRequest) {
  case GET_STATUS:
    reply[0] = reply[1] = 0;
    if (setup.recipient == 0 && remote_wakeup) reply[0] = 2;
    if (setup.recipient == 2 && (USB->EP[setup.wIndex & 3].TX_CTRL & EP_RESPONSE) == EP_STALL) reply[0] = 1;
    return send(reply, 2);
  case CLEAR_FEATURE:
  case SET_FEATURE:
    if (setup.recipient == 0 && setup.wValue == 1) remote_wakeup = setup.bRequest == SET_FEATURE;
    else if (setup.recipient == 2 && setup.wIndex == 0x81) USB->EP[1].TX_CTRL = setup.bRequest == SET_FEATURE ? EP_STALL : EP_NAK;
    else return false;
    return true;
  case SET_ADDRESS: pending_address = setup.wValue & 0x7f; return true;
  case GET_DESCRIPTOR:
    switch (setup.wValue >> 8) {
    case 1: return send(device_descriptor, sizeof device_descriptor);
    case 2: return send(configuration_descriptor, sizeof configuration_descriptor);
    case 3: return send(reply, string_descriptor(setup.wValue & 0xff));
    case 0x21: return send(configuration_descriptor + 18, 9);
    case 0x22: return send(report_descriptor, sizeof report_descriptor);
    default: return false;
    }
  case GET_CONFIGURATION: return send(&configuration, 1);
  case SET_CONFIGURATION:
    if (setup.wValue > 1) return false;
    configuration = setup.wValue;
    USB->EP[1].TX_CTRL = EP_NAK;
    report_busy = false;
    return true;
  case GET_INTERFACE: reply[0] = 0; return configuration && send(reply, 1);
  case SET_INTERFACE: return setup.wValue == 0;
  default: return false;
  }
}

static bool class_request(void) {
  switch (setup.bRequest) {
  case GET_REPORT: return send(&last_report, sizeof last_report);
  case GET_IDLE: return send(&idle_rate, 1);
  case GET_PROTOCOL: return send(&protocol, 1);
  case SET_REPORT: return setup.wLength == 1;
  case SET_IDLE: idle_rate = setup.wValue >> 8; return true;
  case SET_PROTOCOL: protocol = setup.wValue; return true;
  default: return false;
  }
}

static void load_packet(void) {
  uint16_t length = tx_remaining > EP0_SIZE ? EP0_SIZE : tx_remaining;
  if (length) memcpy(USB->BUFFER[0], tx_data, length);
  tx_data += length;
  tx_remaining -= length;
  USB->EP[0].TX_LENGTH = length;
}

static void bus_reset(void) {
  USB->ADDRESS = 0;
  for (uint8_t i = 0; i < 4; i++) {
    USB->EP[i].TX_CTRL = EP_NAK;
    USB->EP[i].RX_CTRL = i == 0 ? EP_ACK : EP_NAK;
  }
  configuration = pending_address = 0;
  remote_wakeup = suspended = report_busy = false;
}

void USB_IRQHandler(void) {
  uint8_t flags = USB->INT_FLAG;
  if (flags & FLAG_TRANSFER) {
    switch (USB->INT_STATUS & 0x3f) {
    case TOKEN_SETUP:
      memcpy(&setup, USB->BUFFER[0], sizeof setup);
      tx_data = reply;
      tx_remaining = 0;
      if (setup.type == 0 ? standard_request() : setup.type == 1 && class_request()) {
        load_packet();
        USB->EP[0].TX_CTRL = EP_TOGGLE | EP_ACK;
        USB->EP[0].RX_CTRL = EP_TOGGLE | EP_ACK;
      } else {
        USB->EP[0].TX_CTRL = EP_TOGGLE | EP_STALL;
        USB->EP[0].RX_CTRL = EP_TOGGLE | EP_STALL;
      }
      break;
    case TOKEN_IN | 0:
      if (setup.to_host) {
        load_packet();
        USB->EP[0].TX_CTRL ^= EP_TOGGLE;
      } else {
        if (pending_address) USB->ADDRESS = (USB->ADDRESS & 0x80) | pending_address;
        pending_address = 0;
        USB->EP[0].TX_CTRL = EP_NAK;
      }
      break;
    case TOKEN_OUT | 0:
      if (setup.type == 1 && setup.bRequest == SET_REPORT && USB->RX_LENGTH == 1) MODIFY_REG(GPIOB->OUT, 7 << 12, (USB->BUFFER[0][0] & 7) << 12);
      USB->EP[0].RX_CTRL ^= EP_TOGGLE;
      break;
    case TOKEN_IN | 1:
      USB->EP[1].TX_CTRL = ((USB->EP[1].TX_CTRL ^ EP_TOGGLE) & ~EP_RESPONSE) | EP_NAK;
      report_busy = false;
      break;
    }
  } else if (flags & FLAG_RESET) {
    bus_reset();
  } else if (flags & FLAG_SUSPEND) {
    suspended = USB->PORT & BIT(2);
  }
  USB->INT_FLAG = flags;
}

static void keyboard_task(void) {
  key_report_t now = {0};
  uint8_t count = 0;
  for (uint8_t row = 0; row < 4; row++) {
    GPIOA->BSR = (0xf & ~BIT(row)) | BIT(row + 16);
    uint8_t columns = ~GPIOC->IN >> (row * 4);
    for (uint8_t column = 0; column < 4; column++) {
      debounce[row][column] = debounce[row][column] << 1 | (columns >> column & 1);
      if ((debounce[row][column] & 3) != 3) continue;
      uint8_t code = keymap[row][column];
      if (code >= 0xe0) now.modifiers |= 1 << (code - 0xe0);
      else if (count < 6) now.keys[count++] = code;
      else memset(now.keys, 1, sizeof now.keys);
    }
  }
  if (!configuration || report_busy || memcmp(&now, &last_report, sizeof now) == 0) return;
  if (suspended && remote_wakeup) USB->PORT |= BIT(3);
  last_report = now;
  memcpy(USB->BUFFER[1], &now, sizeof now);
  report_busy = true;
  USB->EP[1].TX_LENGTH = sizeof now;
  MODIFY_REG(USB->EP[1].TX_CTRL, EP_RESPONSE, EP_ACK);
}

static void host_token(uint8_t token) {
  USB->INT_FLAG = FLAG_TRANSFER;
  USB->INT_STATUS = token;
  RAISE(USB_IRQHandler);
  REPORT_DEVICE(USB);
}

int main(void) {
  static const uint8_t requests[][8] = {
      {0x80, 6, 0, 1, 0, 0, 64}, {0, 5, 9}, {0x80, 6, 0, 2, 0, 0, 255}, {0x80, 6, 0, 3, 0, 0, 4}, {0x80, 6, 2, 3, 9, 4, 255}, {0x80, 6, 3, 3, 9, 4, 255},
      {0x80, 6, 0, 6, 0, 0, 10}, {0, 9, 1}, {0x21, 10, 0, 125}, {0x81, 6, 0, 0x22, 0, 0, 99}, {0, 3, 1}, {0x80, 0, 0, 0, 0, 0, 2},
      {0xa1, 2, 0, 0, 0, 0, 1}, {0x21, 9, 0, 2, 0, 0, 1}, {0xa1, 1, 0, 1, 0, 0, 8}, {0x80, 8, 0, 0, 0, 0, 1}};
  FLASH->OBKEY = 0xc0de1234;
  RCC->AHBEN |= BIT(12);
  USB->CTRL = 0x29;
  USB->INT_EN = FLAG_RESET | FLAG_TRANSFER | FLAG_SUSPEND;
  bus_reset();
  USB->RX_LENGTH = 1;
  for (int i = 0; i < opaque_int(ARRAY_SIZE(requests)); i++) {
    memcpy(USB->BUFFER[0], opaque(requests[i]), 8);
    host_token(TOKEN_SETUP);
    do host_token(TOKEN_IN); while (tx_remaining);
    host_token(TOKEN_OUT);
    GPIOC->IN = i * 0x1357;
    keyboard_task();
    host_token(TOKEN_IN | 1);
  }
  REPORT_DEVICE(GPIOB);
  return 0;
}
