// A run-to-completion scheduler with priorities, event queues, software timers and a block pool.
// held-out: yes
#include "mcu.h"

#define MAX_TASKS 8
#define POOL_BLOCKS 6
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

typedef enum { OS_OK, OS_FULL = -1, OS_INVALID = -2, OS_BUSY = -3 } os_status_t;
enum { SIG_START, SIG_TIMEOUT, SIG_SAMPLE, SIG_PRESS, SIG_LONG_PRESS, SIG_FLUSH };

typedef struct node { struct node *next, *previous; } node_t;
typedef struct { uint8_t signal, argument; void *payload; } event_t;
typedef struct task {
  void (*handler)(struct task *, const event_t *);
  event_t *queue;
  uint8_t capacity, head, count, high_water, priority;
  uint16_t runs, dropped;
} task_t;
typedef struct { node_t link; task_t *owner; uint32_t deadline; uint16_t period; uint8_t signal; } os_timer_t;
typedef union block { union block *next; int16_t samples[8]; } block_t;

static task_t *tasks[MAX_TASKS];
static volatile uint8_t ready_set;
static volatile uint32_t ticks;
static uint8_t lock_depth, alive_set;
static uint32_t idle_count;
static node_t timers = {&timers, &timers};
static block_t pool[POOL_BLOCKS], *free_blocks;

static void enter_critical(void) {
  TIM2->INTEN = 0;
  __asm__ volatile("" ::: "memory");
  lock_depth++;
}

static void leave_critical(void) {
  __asm__ volatile("" ::: "memory");
  if (--lock_depth == 0) TIM2->INTEN = 1;
}

static void *pool_take(void) {
  enter_critical();
  block_t *block = free_blocks;
  if (block) free_blocks = block->next;
  leave_critical();
  return block;
}

static void pool_give(void *memory) {
  block_t *block = memory;
  enter_critical();
  block->next = free_blocks;
  free_blocks = block;
  leave_critical();
}

static os_status_t os_post(task_t *task, uint8_t signal, uint8_t argument, void *payload) {
  os_status_t status = OS_OK;
  enter_critical();
  if (task->count == task->capacity) {
    task->dropped++;
    status = OS_FULL;
  } else {
    task->queue[(task->head + task->count) % task->capacity] = (event_t){signal, argument, payload};
    if (++task->count > task->high_water) task->high_water = task->count;
    ready_set |= 1 << task->priority;
  }
  leave_critical();
  return status;
}

static os_status_t os_create(task_t *task, void (*handler)(task_t *, const event_t *), uint8_t priority, event_t *queue, uint8_t capacity) {
  if (priority >= MAX_TASKS || !handler || capacity == 0) return OS_INVALID;
  if (tasks[priority]) return OS_BUSY;
  *task = (task_t){.handler = handler, .queue = queue, .capacity = capacity, .priority = priority};
  tasks[priority] = task;
  return os_post(task, SIG_START, 0, NULL);
}

static void timer_stop(os_timer_t *timer) {
  enter_critical();
  if (timer->link.next) {
    timer->link.next->previous = timer->link.previous;
    timer->link.previous->next = timer->link.next;
    timer->link.next = NULL;
  }
  leave_critical();
}

static void timer_start(os_timer_t *timer, task_t *owner, uint8_t signal, uint16_t delay, uint16_t period) {
  timer_stop(timer);
  enter_critical();
  timer->owner = owner;
  timer->signal = signal;
  timer->period = period;
  timer->deadline = ticks + delay;
  node_t *at = timers.next;
  while (at != &timers && (int32_t)(CONTAINER_OF(at, os_timer_t, link)->deadline - timer->deadline) <= 0) at = at->next;
  timer->link.next = at;
  timer->link.previous = at->previous;
  at->previous->next = &timer->link;
  at->previous = &timer->link;
  leave_critical();
}

void SysTick_Handler(void) {
  ticks++;
  while (timers.next != &timers) {
    os_timer_t *timer = CONTAINER_OF(timers.next, os_timer_t, link);
    if ((int32_t)(timer->deadline - ticks) > 0) break;
    os_post(timer->owner, timer->signal, 0, NULL);
    if (timer->period) timer_start(timer, timer->owner, timer->signal, timer->period, timer->period);
    else timer_stop(timer);
  }
}

static bool os_dispatch(void) {
  enter_critical();
  if (!ready_set) {
    idle_count++;
    leave_critical();
    return false;
  }
  uint8_t priority = MAX_TASKS - 1;
  while (!(ready_set & (1 << priority))) priority--;
  task_t *task = tasks[priority];
  event_t event = task->queue[task->head];
  task->head = (task->head + 1) % task->capacity;
  if (--task->count == 0) ready_set &= ~(1 << priority);
  leave_critical();
  task->runs++;
  task->handler(task, &event);
  if (event.payload) pool_give(event.payload);
  alive_set |= 1 << priority;
  if ((alive_set & 0x2a) == 0x2a) {
    WDG->CTL = 0xaaaa;
    alive_set = 0;
  }
  return true;
}

static task_t led_task, button_task, sampler_task, logger_task;

static void led_handler(task_t *self, const event_t *event) {
  static const uint16_t patterns[] = {0x0001, 0x0505, 0x00ff, 0x5555};
  static os_timer_t timer;
  static uint8_t pattern, step;
  switch (event->signal) {
  case SIG_START: timer_start(&timer, self, SIG_TIMEOUT, 10, 10); break;
  case SIG_PRESS: pattern = (pattern + 1) % ARRAY_SIZE(patterns); step = 0; break;
  case SIG_LONG_PRESS: pattern = step = 0; break;
  case SIG_TIMEOUT: GPIOC->BSR = patterns[pattern] >> (step++ & 15) & 1 ? BIT(13) : BIT(29); break;
  }
}

static void button_handler(task_t *self, const event_t *event) {
  static os_timer_t poll, hold;
  static uint8_t history;
  static bool down;
  if (event->signal == SIG_START) {
    timer_start(&poll, self, SIG_SAMPLE, 1, 2);
  } else if (event->signal == SIG_TIMEOUT) {
    os_post(&led_task, SIG_LONG_PRESS, 0, NULL);
    os_post(&logger_task, SIG_FLUSH, 1, NULL);
  } else {
    history = history << 1 | !(GPIOA->IN & BIT(0));
    if (!down && (history & 7) == 7) {
      down = true;
      timer_start(&hold, self, SIG_TIMEOUT, 40, 0);
      os_post(&led_task, SIG_PRESS, 0, NULL);
    } else if (down && (history & 7) == 0) {
      down = false;
      timer_stop(&hold);
    }
  }
}

static void sampler_handler(task_t *self, const event_t *event) {
  static os_timer_t timer;
  static block_t *block;
  static uint8_t filled;
  if (event->signal == SIG_START) {
    timer_start(&timer, self, SIG_SAMPLE, 5, 3);
    return;
  }
  if (!block && !(block = pool_take())) return;
  block->samples[filled++] = ADC1->RDATA - 2048;
  if (filled == ARRAY_SIZE(block->samples)) {
    if (os_post(&logger_task, SIG_SAMPLE, filled, block) != OS_OK) pool_give(block);
    block = NULL;
    filled = 0;
  }
}

static void logger_handler(task_t *self, const event_t *event) {
  static struct { int32_t sum; int16_t minimum, maximum; uint16_t count, runs; } log;
  if (event->signal == SIG_SAMPLE) {
    const int16_t *samples = event->payload;
    for (uint8_t i = 0; i < event->argument; i++) {
      if (samples[i] < log.minimum) log.minimum = samples[i];
      if (samples[i] > log.maximum) log.maximum = samples[i];
      log.sum += samples[i];
    }
    log.count += event->argument;
    if (log.count < 32) return;
  }
  log.runs = self->runs;
  report(&log, sizeof log);
  log.sum = log.count = 0;
  log.minimum = INT16_MAX;
  log.maximum = INT16_MIN;
}

int main(void) {
  static event_t led_queue[4], button_queue[4], sampler_queue[2], logger_queue[3];
  for (int i = 0; i < POOL_BLOCKS; i++) pool_give(&pool[i]);
  if (os_create(&logger_task, logger_handler, 0, logger_queue, ARRAY_SIZE(logger_queue)) != OS_OK ||
      os_create(&led_task, led_handler, 1, led_queue, ARRAY_SIZE(led_queue)) != OS_OK ||
      os_create(&button_task, button_handler, 3, button_queue, ARRAY_SIZE(button_queue)) != OS_OK ||
      os_create(&sampler_task, sampler_handler, 5, sampler_queue, ARRAY_SIZE(sampler_queue)) != OS_OK)
    return 1;
  for (int tick = 0; tick < opaque_int(1000); tick++) {
    GPIOA->IN = tick % 170 > tick / 10;
    ADC1->RDATA = tick * 397 & 0xfff;
    RAISE(SysTick_Handler);
    while (tick % 100 < 88 && os_dispatch()) {}
    if (tick % 32 == 0) REPORT_DEVICE(GPIOC);
  }
  for (int i = 0; i < MAX_TASKS; i++) {
    if (!tasks[i]) continue;
    uint32_t statistics[] = {tasks[i]->runs, tasks[i]->dropped, tasks[i]->high_water, idle_count};
    report(statistics, sizeof statistics);
  }
  return 0;
}
