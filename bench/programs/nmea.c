// A GPS receiver's NMEA 0183 parser, fed a character at a time, with a geofence on top.
// held-out: yes
#include <string.h>
#include "mcu.h"

#define MAX_SATELLITES 12
typedef enum { SENTENCE_OTHER, SENTENCE_GGA, SENTENCE_RMC, SENTENCE_GSA, SENTENCE_GSV, SENTENCE_VTG } sentence_t;
typedef enum { WAIT_START, IN_BODY, CHECKSUM_HIGH, CHECKSUM_LOW } parser_state_t;

typedef struct {
  int32_t latitude, longitude; // millionths of a degree
  int32_t altitude_cm;
  uint16_t speed_cm_s, course, pdop, hdop, vdop, year;
  uint8_t month, day, hour, minute, second, quality, mode, used, in_view;
  bool valid;
  struct { uint16_t azimuth; uint8_t id, elevation, snr, active; } satellites[MAX_SATELLITES];
} gps_fix_t;

static gps_fix_t fix, pending;
static parser_state_t state;
static sentence_t sentence;
static char field[16];
static uint8_t field_length, field_index, checksum, received_checksum, gsv_page;
static uint16_t good_sentences, bad_sentences;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static int8_t hex_value(char c) {
  if (is_digit(c)) return c - '0';
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  return -1;
}

static int32_t parse_fixed(const char *text, uint8_t decimals) {
  bool negative = *text == '-';
  int32_t value = 0;
  if (negative) text++;
  while (is_digit(*text)) value = value * 10 + (*text++ - '0');
  if (*text == '.') text++;
  while (decimals--) {
    value *= 10;
    if (is_digit(*text)) value += *text++ - '0';
  }
  return negative ? -value : value;
}

static uint8_t two_digits(const char *text) { return (text[0] - '0') * 10 + (text[1] - '0'); }

static int32_t parse_angle(const char *text) {
  int32_t raw = parse_fixed(text, 4);
  return raw / 1000000 * 1000000 + (raw % 1000000 * 10 + 3) / 6;
}

static void parse_time(void) {
  if (field_length < 6) return;
  pending.hour = two_digits(field);
  pending.minute = two_digits(field + 2);
  pending.second = two_digits(field + 4);
}

static void gga_field(void) {
  switch (field_index) {
  case 1: parse_time(); break;
  case 2: pending.latitude = parse_angle(field); break;
  case 3: if (field[0] == 'S') pending.latitude = -pending.latitude; break;
  case 4: pending.longitude = parse_angle(field); break;
  case 5: if (field[0] == 'W') pending.longitude = -pending.longitude; break;
  case 6: pending.quality = parse_fixed(field, 0); break;
  case 7: pending.used = parse_fixed(field, 0); break;
  case 8: pending.hdop = parse_fixed(field, 2); break;
  case 9: pending.altitude_cm = parse_fixed(field, 2); break;
  }
}

static void rmc_field(void) {
  switch (field_index) {
  case 1: parse_time(); break;
  case 2: pending.valid = field[0] == 'A'; break;
  case 3: pending.latitude = parse_angle(field); break;
  case 4: if (field[0] == 'S') pending.latitude = -pending.latitude; break;
  case 5: pending.longitude = parse_angle(field); break;
  case 6: if (field[0] == 'W') pending.longitude = -pending.longitude; break;
  case 7: pending.speed_cm_s = parse_fixed(field, 2) * 5144 / 10000; break;
  case 8: pending.course = parse_fixed(field, 1); break;
  case 9:
    if (field_length == 6) {
      pending.day = two_digits(field);
      pending.month = two_digits(field + 2);
      pending.year = 2000 + two_digits(field + 4);
    }
    break;
  }
}

static void gsa_field(void) {
  if (field_index == 2) {
    pending.mode = field[0] - '0';
    for (uint8_t i = 0; i < MAX_SATELLITES; i++) pending.satellites[i].active = false;
  } else if (field_index >= 3 && field_index <= 14) {
    uint8_t id = parse_fixed(field, 0);
    for (uint8_t i = 0; i < MAX_SATELLITES; i++)
      if (pending.satellites[i].id == id) pending.satellites[i].active = true;
  } else if (field_index == 15) {
    pending.pdop = parse_fixed(field, 2);
  } else if (field_index == 16) {
    pending.hdop = parse_fixed(field, 2);
  } else if (field_index == 17) {
    pending.vdop = parse_fixed(field, 2);
  }
}

static void gsv_field(void) {
  uint16_t value = parse_fixed(field, 0);
  if (field_index == 2) gsv_page = value - 1;
  if (field_index == 3) pending.in_view = value;
  if (field_index < 4) return;
  uint8_t slot = gsv_page * 4 + (field_index - 4) / 4;
  if (slot >= MAX_SATELLITES) return;
  switch (field_index % 4) {
  case 0: pending.satellites[slot].id = value; break;
  case 1: pending.satellites[slot].elevation = value; break;
  case 2: pending.satellites[slot].azimuth = value; break;
  case 3: pending.satellites[slot].snr = value; break;
  }
}

static void end_field(void) {
  static const char *const names[] = {"GGA", "RMC", "GSA", "GSV", "VTG"};
  field[field_length] = '\0';
  if (field_index == 0) {
    sentence = SENTENCE_OTHER;
    for (uint8_t i = 0; i < ARRAY_SIZE(names); i++)
      if (field_length == 5 && strcmp(field + 2, names[i]) == 0) sentence = (sentence_t)(i + 1);
  } else if (field_length > 0) {
    switch (sentence) {
    case SENTENCE_GGA: gga_field(); break;
    case SENTENCE_RMC: rmc_field(); break;
    case SENTENCE_GSA: gsa_field(); break;
    case SENTENCE_GSV: gsv_field(); break;
    case SENTENCE_VTG:
      if (field_index == 1) pending.course = parse_fixed(field, 1);
      if (field_index == 7) pending.speed_cm_s = parse_fixed(field, 2) * 10 / 36;
      break;
    default: break;
    }
  }
  field_index++;
  field_length = 0;
}

static bool gps_feed(char c) {
  if (c == '$') {
    pending = fix;
    field_length = field_index = checksum = 0;
    state = IN_BODY;
    return false;
  }
  switch (state) {
  case WAIT_START: break;
  case IN_BODY:
    if (c == '*') {
      end_field();
      state = CHECKSUM_HIGH;
    } else if (c < ' ' || c > '~' || field_length >= sizeof field - 1) {
      bad_sentences++;
      state = WAIT_START;
    } else {
      checksum ^= c;
      if (c == ',') end_field();
      else field[field_length++] = c;
    }
    break;
  case CHECKSUM_HIGH:
    received_checksum = (uint8_t)hex_value(c) << 4;
    state = CHECKSUM_LOW;
    break;
  case CHECKSUM_LOW:
    state = WAIT_START;
    if ((received_checksum | hex_value(c)) != checksum) {
      bad_sentences++;
      break;
    }
    good_sentences++;
    fix = pending;
    return sentence != SENTENCE_OTHER;
  }
  return false;
}

static uint32_t unix_time(const gps_fix_t *f) {
  static const uint16_t days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  if (f->month < 1 || f->month > 12) return 0;
  uint32_t days = (f->year - 1970) * 365 + (f->year - 1969) / 4 + days_before[f->month - 1] + f->day - 1;
  if (f->month > 2 && f->year % 4 == 0) days++;
  return ((days * 24 + f->hour) * 60 + f->minute) * 60 + f->second;
}

typedef struct { int32_t x, y; } point_t;

static bool inside_fence(const point_t *corners, uint8_t count, int32_t x, int32_t y) {
  bool inside = false;
  for (uint8_t i = 0, j = count - 1; i < count; j = i++) {
    if ((corners[i].y > y) == (corners[j].y > y)) continue;
    int64_t cross = (int64_t)(corners[j].x - corners[i].x) * (y - corners[i].y) - (int64_t)(x - corners[i].x) * (corners[j].y - corners[i].y);
    if ((cross > 0) == (corners[j].y > corners[i].y)) inside = !inside;
  }
  return inside;
}

int main(void) {
  static const point_t fence[] = {{8000000, 47000000}, {9000000, 47100000}, {8900000, 48000000}, {7900000, 47800000}};
  const char *stream = opaque(
      "$GPGGA,091502.00,4722.6140,N,00832.5020,E,1,07,1.2,408.6,M,47.3,M,,*63\r\n"
      "$GNRMC,091503.00,A,4722.6151,N,00832.5044,E,3.41,77.5,140324,,,A*41\r\n"
      "$GPGSV,2,1,06,02,41,083,46,05,17,308,41,12,07,344,39,14,22,228,45*7E\r\n"
      "$GPGSV,2,2,06,21,63,120,,30,11,040,28*77\r\n"
      "$GPGSA,A,3,02,05,,14,,,30,,,,,,2.5,1.3,2.1*35\r\n"
      "$GPVTG,54.7,T,,M,5.5,N,10.2,K*65\r\n$GPTXT,01,ANTENNA OK*35\r\n$GPGGA,1,2*00\r\n$GPRMC,09\r\n"
      "$GPRMC,235959,A,3351.9000,S,07039.1200,W,0.0,0.0,311225,,*16\r\n");
  for (; *stream; stream++) {
    if (!gps_feed(*stream)) continue;
    uint32_t summary[] = {unix_time(&fix), good_sentences, bad_sentences,
                          fix.valid && inside_fence(opaque(fence), opaque_int(4), fix.longitude, fix.latitude)};
    report(&fix, sizeof fix);
    report(summary, sizeof summary);
  }
  return 0;
}
