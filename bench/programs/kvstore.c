// A log-structured key-value store in NOR flash, with wear levelling and recovery from power loss.
// held-out: yes
#include <string.h>
#include "mcu.h"

#define STORE_BASE (PERIPH_BASE + 0x40000)
#define PAGE_SIZE 512
#define PAGE_COUNT 4
#define PAGE_MAGIC 0x3153564bu
#define KEY_MAX 15
#define VALUE_MAX 64
#define ALIGN4(size) (((size) + 3u) & ~3u)
#define TRY(call) do { kv_error_t error_ = (call); if (error_ != KV_OK) return error_; } while (0)

enum { FLASH_BUSY = 1, FLASH_PROTECTED = 0x10, FLASH_PROGRAM = 1, FLASH_ERASE = 2, FLASH_START = 0x40, FLASH_LOCK = 0x80 };
typedef enum { KV_OK, KV_NOT_FOUND, KV_NO_SPACE, KV_INVALID, KV_FLASH_ERROR, KV_TIMEOUT } kv_error_t;
typedef struct { uint32_t magic, sequence; } page_header_t;
typedef struct { uint8_t key_length, value_length; uint16_t live; uint32_t crc; } record_t;
typedef struct { uint8_t page, visited; uint16_t offset; } iterator_t;

static struct { uint32_t sequence; uint16_t write_offset, erases, corrupt; uint8_t active; bool mounted; } store;

static uint32_t page_address(uint8_t page) { return STORE_BASE + page * PAGE_SIZE; }
static const page_header_t *page_header(uint8_t page) { return (const page_header_t *)page_address(page); }
static uint16_t record_size(const record_t *record) { return sizeof *record + ALIGN4(record->key_length + record->value_length); }

static kv_error_t flash_wait(void) {
  for (uint32_t timeout = 100000; FLASH->STAT & FLASH_BUSY;)
    if (--timeout == 0) return KV_TIMEOUT;
  if (FLASH->STAT & FLASH_PROTECTED) {
    FLASH->STAT = FLASH_PROTECTED;
    return KV_FLASH_ERROR;
  }
  return KV_OK;
}

static void flash_unlock(void) {
  if (FLASH->CTL & FLASH_LOCK) {
    FLASH->KEY = 0x45670123;
    FLASH->KEY = 0xcdef89ab;
  }
}

static kv_error_t flash_erase(uint8_t page) {
  flash_unlock();
  FLASH->CTL |= FLASH_ERASE;
  FLASH->ADDR = page_address(page);
  FLASH->CTL |= FLASH_START;
  memset((void *)page_address(page), 0xff, PAGE_SIZE);
  kv_error_t error = flash_wait();
  MODIFY_REG(FLASH->CTL, FLASH_ERASE, FLASH_LOCK);
  store.erases++;
  return error;
}

static kv_error_t flash_write(uint32_t address, const void *data, uint16_t size) {
  const uint8_t *bytes = data;
  kv_error_t error = KV_OK;
  flash_unlock();
  FLASH->CTL |= FLASH_PROGRAM;
  for (uint16_t i = 0; i < size && error == KV_OK; i += 2) {
    uint16_t half = bytes[i] | (i + 1 < size ? bytes[i + 1] : 0xff) << 8;
    *(volatile uint16_t *)(address + i) &= half;
    error = flash_wait();
    if (error == KV_OK && *(volatile uint16_t *)(address + i) != half) error = KV_FLASH_ERROR;
  }
  MODIFY_REG(FLASH->CTL, FLASH_PROGRAM, FLASH_LOCK);
  __asm__ volatile("" ::: "memory");
  return error;
}

static uint32_t crc32(uint32_t crc, const void *data, size_t size) {
  static const uint32_t table[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
                                     0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
  for (const uint8_t *byte = data; size--; byte++) {
    crc = (crc >> 4) ^ table[(crc ^ *byte) & 15];
    crc = (crc >> 4) ^ table[(crc ^ (*byte >> 4)) & 15];
  }
  return crc;
}

static uint32_t record_crc(const record_t *record) { return ~crc32(crc32(~0u, record, 2), record + 1, record->key_length + record->value_length); }

static const record_t *record_at(uint8_t page, uint16_t offset) {
  const record_t *record = (const record_t *)(page_address(page) + offset);
  if (page_header(page)->magic != PAGE_MAGIC || offset + sizeof *record > PAGE_SIZE) return NULL;
  if (record->key_length > KEY_MAX || record->value_length > VALUE_MAX || offset + record_size(record) > PAGE_SIZE) return NULL;
  return record;
}

static iterator_t oldest(void) { return (iterator_t){(store.active + 1) % PAGE_COUNT, 0, sizeof(page_header_t)}; }

static const record_t *next_record(iterator_t *it) {
  while (it->visited < PAGE_COUNT) {
    const record_t *record = record_at(it->page, it->offset);
    if (!record) {
      it->page = (it->page + 1) % PAGE_COUNT;
      it->offset = sizeof(page_header_t);
      it->visited++;
      continue;
    }
    it->offset += record_size(record);
    if (!record->live) continue;
    if (record->crc == record_crc(record)) return record;
    store.corrupt++;
  }
  return NULL;
}

static const record_t *find(const char *key) {
  size_t length = strlen(key);
  iterator_t it = oldest();
  const record_t *found = NULL;
  for (const record_t *record; (record = next_record(&it)) != NULL;)
    if (record->key_length == length && memcmp(record + 1, key, length) == 0) found = record;
  return found;
}

static kv_error_t append(const record_t *record) {
  uint32_t address = page_address(store.active) + store.write_offset;
  store.write_offset += record_size(record);
  return flash_write(address, record, sizeof *record + record->key_length + record->value_length);
}

static kv_error_t open_page(uint8_t page) {
  page_header_t header = {PAGE_MAGIC, ++store.sequence};
  store.active = page;
  store.write_offset = sizeof header;
  return flash_write(page_address(page), &header, sizeof header);
}

static kv_error_t collect(void) {
  TRY(open_page((store.active + 1) % PAGE_COUNT));
  iterator_t it = oldest();
  uint8_t victim = it.page;
  for (const record_t *record; (record = next_record(&it)) != NULL && it.page == victim;) TRY(append(record));
  return flash_erase(victim);
}

static kv_error_t kv_mount(void) {
  memset(&store, 0, sizeof store);
  for (uint8_t page = 0; page < PAGE_COUNT; page++) {
    const page_header_t *header = page_header(page);
    if (header->magic != PAGE_MAGIC) {
      if (header->magic != 0xffffffff) TRY(flash_erase(page));
    } else if (header->sequence > store.sequence) {
      store.sequence = header->sequence;
      store.active = page;
    }
  }
  if (store.sequence == 0) TRY(open_page(0));
  store.write_offset = sizeof(page_header_t);
  for (const record_t *record; (record = record_at(store.active, store.write_offset)) != NULL;) store.write_offset += record_size(record);
  store.mounted = true;
  return KV_OK;
}

static kv_error_t retire(const record_t *record) {
  const uint16_t dead = 0;
  return flash_write((uint32_t)&record->live, &dead, sizeof dead);
}

static kv_error_t kv_set(const char *key, const void *value, size_t size) {
  struct { record_t header; uint8_t bytes[KEY_MAX + VALUE_MAX]; } entry;
  size_t key_length = strlen(key);
  if (!store.mounted || key_length == 0 || key_length > KEY_MAX || size > VALUE_MAX) return KV_INVALID;
  entry.header = (record_t){key_length, size, 0xffff};
  memcpy(entry.bytes, key, key_length);
  memcpy(entry.bytes + key_length, value, size);
  entry.header.crc = record_crc(&entry.header);
  for (uint8_t attempt = 0; store.write_offset + record_size(&entry.header) > PAGE_SIZE; attempt++) {
    if (attempt == PAGE_COUNT) return KV_NO_SPACE;
    TRY(collect());
  }
  const record_t *old = find(key);
  if (old && old->value_length == size && memcmp(old + 1, entry.bytes, key_length + size) == 0) return KV_OK;
  TRY(append(&entry.header));
  return old ? retire(old) : KV_OK;
}

static kv_error_t kv_get(const char *key, void *value, size_t *size) {
  if (!store.mounted) return KV_INVALID;
  const record_t *record = find(key);
  if (!record) return KV_NOT_FOUND;
  if (record->value_length > *size) return KV_NO_SPACE;
  *size = record->value_length;
  memcpy(value, (const uint8_t *)(record + 1) + record->key_length, *size);
  return KV_OK;
}

static kv_error_t kv_delete(const char *key) {
  if (!store.mounted) return KV_INVALID;
  const record_t *record = find(key);
  return record ? retire(record) : KV_NOT_FOUND;
}

static kv_error_t count_boot(void) {
  uint32_t boots = 0;
  size_t size = sizeof boots;
  TRY(kv_mount());
  kv_error_t error = kv_get("boots", &boots, &size);
  if (error != KV_OK && error != KV_NOT_FOUND) return error;
  boots++;
  return kv_set("boots", &boots, sizeof boots);
}

int main(void) {
  static const char *const keys[] = {"wifi.ssid", "wifi.key", "calibration", "name", "a key that is too long", "tz", "log.level"};
  const uint8_t *data = sample(256);
  for (int step = 0; step < opaque_int(120); step++) {
    uint8_t value[48];
    size_t size = sizeof value;
    const char *key = opaque(keys[step % ARRAY_SIZE(keys)]);
    kv_error_t error = step % 25 == 0 ? count_boot() : step % 11 == 0 ? kv_delete(key) : kv_set(key, data + step, step * 7 % 60);
    if (step == 60) *(volatile uint8_t *)(page_address(store.active) + 17) ^= 4;
    if (error == KV_OK) error = kv_get(key, value, &size);
    if (error == KV_OK) report(value, size);
    else report(&error, sizeof error);
  }
  report(&store, sizeof store);
  report((const void *)STORE_BASE, PAGE_COUNT * PAGE_SIZE);
  return 0;
}
