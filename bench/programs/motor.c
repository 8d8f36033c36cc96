// Field-oriented control of a brushless motor in Q15: filters, PI loops, space-vector PWM and a supervisor.
#include "mcu.h"

typedef int16_t q15_t;
#define Q15(value) ((q15_t)((value) * 32767))
#define PWM_PERIOD 1200
#define CURRENT_LIMIT 14000

typedef struct { q15_t kp, ki, kd, minimum, maximum, last_error; int32_t integral; } controller_t;
typedef struct { int16_t b0, b1, b2, a1, a2, x1, x2, y1, y2; } biquad_t;
typedef enum { MOTOR_OFF, MOTOR_CALIBRATE, MOTOR_ALIGN, MOTOR_RAMP, MOTOR_RUN, MOTOR_FAULT } motor_state_t;
enum { FAULT_OVERCURRENT = 1, FAULT_UNDERVOLTAGE = 2, FAULT_OVERVOLTAGE = 4, FAULT_STALL = 8 };

static const q15_t quarter_sine[17] = {0, 3212, 6393, 9512, 12539, 15446, 18204, 20787, 23170, 25329, 27245, 28898, 30273, 31356, 32137, 32609, 32767};
static controller_t pid_d = {Q15(0.4), Q15(0.02), 0, Q15(-0.6), Q15(0.6)};
static controller_t pid_q = {Q15(0.4), Q15(0.02), 0, Q15(-0.9), Q15(0.9)};
static controller_t pid_speed = {Q15(0.7), Q15(0.01), Q15(0.1), -9000, 9000};
static biquad_t speed_filter = {329, 658, 329, -25576, 10508};
static volatile motor_state_t state;
static volatile uint8_t faults;
static volatile int16_t target_speed;
static uint16_t angle, last_encoder, encoder_offset, state_ticks, stall_ticks, offset_a, offset_b, bus_history[8];
static uint32_t sum_a, sum_b;
static int16_t speed, ramp_speed;
static q15_t id_reference, iq_reference;
static uint8_t bus_index;

static inline q15_t saturate(int32_t value) { return value > 32767 ? 32767 : value < -32768 ? -32768 : value; }
static inline q15_t multiply(q15_t a, q15_t b) { return ((int32_t)a * b) >> 15; }
static inline int32_t clamp(int32_t value, int32_t low, int32_t high) { return value < low ? low : value > high ? high : value; }
static inline int16_t absolute(int16_t value) { return value < 0 ? -value : value; }

static q15_t sine(uint16_t theta) {
  uint16_t phase = theta & 0x3fff;
  if (theta & 0x4000) phase = 0x3fff - phase;
  uint8_t index = phase >> 10;
  q15_t value = quarter_sine[index] + (((quarter_sine[index + 1] - quarter_sine[index]) * (phase & 0x3ff)) >> 10);
  return theta & 0x8000 ? -value : value;
}

static uint16_t square_root(uint32_t value) {
  uint32_t root = 0;
  for (uint32_t bit = 1ul << 30; bit; bit >>= 2) {
    if (value >= root + bit) {
      value -= root + bit;
      root += 2 * bit;
    }
    root >>= 1;
  }
  return root;
}

static q15_t pid_update(controller_t *pid, q15_t reference, q15_t measured) {
  q15_t error = saturate(reference - measured);
  pid->integral = clamp(pid->integral + pid->ki * error, pid->minimum * 32768, pid->maximum * 32768);
  int32_t output = multiply(pid->kp, error) + (pid->integral >> 15) + multiply(pid->kd, saturate(error - pid->last_error));
  pid->last_error = error;
  return clamp(output, pid->minimum, pid->maximum);
}

static void pid_reset(controller_t *pid) {
  pid->integral = 0;
  pid->last_error = 0;
}

static int16_t biquad_update(biquad_t *f, int16_t x) {
  int32_t sum = f->b0 * x + f->b1 * f->x1 + f->b2 * f->x2 - f->a1 * f->y1 - f->a2 * f->y2;
  f->x2 = f->x1;
  f->x1 = x;
  f->y2 = f->y1;
  f->y1 = saturate((sum + (1 << 13)) >> 14);
  return f->y1;
}

static uint16_t bus_millivolts(void) {
  uint32_t sum = 0;
  bus_history[bus_index++ & 7] = ADC1->IDATA[2];
  for (uint8_t i = 0; i < 8; i++) sum += bus_history[i];
  return sum / 8 * 36300 / 4096;
}

static void modulate(q15_t alpha, q15_t beta) {
  int32_t phase[3] = {alpha, -alpha / 2 + multiply(Q15(0.866025), beta), -alpha / 2 - multiply(Q15(0.866025), beta)};
  int32_t low = phase[0], high = phase[0];
  for (int i = 1; i < 3; i++) {
    if (phase[i] < low) low = phase[i];
    if (phase[i] > high) high = phase[i];
  }
  for (int i = 0; i < 3; i++) TIM1->CC[i] = clamp(PWM_PERIOD / 2 + (((phase[i] - (low + high) / 2) * PWM_PERIOD) >> 16), 20, PWM_PERIOD - 20);
}

static void enter(motor_state_t next) {
  state = next;
  state_ticks = 0;
  if (next == MOTOR_OFF || next == MOTOR_FAULT) {
    TIM1->BDT &= ~BIT(15);
    pid_reset(&pid_d);
    pid_reset(&pid_q);
    pid_reset(&pid_speed);
    id_reference = iq_reference = 0;
  } else if (next == MOTOR_ALIGN) {
    TIM1->BDT |= BIT(15);
  }
}

void ADC_IRQHandler(void) {
  ADC1->STAT = ~BIT(2);
  if (state < MOTOR_ALIGN || state == MOTOR_FAULT) return;
  q15_t ia = (int16_t)(ADC1->IDATA[0] - offset_a) * 8, ib = (int16_t)(ADC1->IDATA[1] - offset_b) * 8;
  if (absolute(ia) > CURRENT_LIMIT || absolute(ib) > CURRENT_LIMIT || absolute(ia + ib) > CURRENT_LIMIT) {
    faults |= FAULT_OVERCURRENT;
    enter(MOTOR_FAULT);
    return;
  }
  if (state == MOTOR_RUN) angle = (TIM2->CNT - encoder_offset) * 7 * 16;
  else angle += ramp_speed;
  q15_t s = sine(angle), c = sine(angle + 0x4000);
  q15_t beta = multiply(Q15(0.57735), saturate(ia + 2 * ib));
  q15_t vd = pid_update(&pid_d, id_reference, saturate(multiply(ia, c) + multiply(beta, s)));
  q15_t vq = pid_update(&pid_q, iq_reference, saturate(multiply(beta, c) - multiply(ia, s)));
  q15_t room = square_root(Q15(0.95) * Q15(0.95) - vd * vd);
  vq = clamp(vq, -room, room);
  modulate(saturate(multiply(vd, c) - multiply(vq, s)), saturate(multiply(vd, s) + multiply(vq, c)));
}

static void motor_task(void) {
  uint16_t encoder = TIM2->CNT, bus = bus_millivolts();
  speed = biquad_update(&speed_filter, (int16_t)(encoder - last_encoder) * 16);
  last_encoder = encoder;
  state_ticks++;
  if (state >= MOTOR_ALIGN && state != MOTOR_FAULT) {
    if (bus < 9000) faults |= FAULT_UNDERVOLTAGE;
    if (bus > 30000) faults |= FAULT_OVERVOLTAGE;
    if (faults) enter(MOTOR_FAULT);
    else if (target_speed == 0) enter(MOTOR_OFF);
  }
  switch (state) {
  case MOTOR_OFF:
    sum_a = sum_b = 0;
    if (target_speed != 0) enter(MOTOR_CALIBRATE);
    break;
  case MOTOR_CALIBRATE:
    sum_a += ADC1->IDATA[0];
    sum_b += ADC1->IDATA[1];
    if (state_ticks == 16) {
      offset_a = sum_a / 16;
      offset_b = sum_b / 16;
      angle = ramp_speed = 0;
      enter(MOTOR_ALIGN);
    }
    break;
  case MOTOR_ALIGN:
    id_reference = state_ticks * 200;
    if (state_ticks >= 20) {
      encoder_offset = encoder;
      id_reference = 0;
      iq_reference = target_speed > 0 ? 3000 : -3000;
      enter(MOTOR_RAMP);
    }
    break;
  case MOTOR_RAMP:
    ramp_speed += target_speed > 0 ? 12 : -12;
    if (absolute(ramp_speed) > 300) enter(MOTOR_RUN);
    break;
  case MOTOR_RUN:
    iq_reference = pid_update(&pid_speed, target_speed, speed);
    stall_ticks = absolute(speed) < 50 ? stall_ticks + 1 : 0;
    if (stall_ticks > 25) faults |= FAULT_STALL;
    break;
  case MOTOR_FAULT:
    GPIOC->BSR = state_ticks & 8 ? BIT(13) : BIT(29);
    if (state_ticks > 30) {
      faults = 0;
      enter(MOTOR_OFF);
    }
    break;
  }
}

static void motor_init(void) {
  RCC->APB2EN |= BIT(2) | BIT(3) | BIT(9) | BIT(11);
  MODIFY_REG(GPIOA->CFGH, 0x00000fff, 0x00000bbb);
  MODIFY_REG(GPIOB->CFGH, 0xfff00000, 0xbbb00000);
  TIM1->PSC = 0;
  TIM1->RELOAD = PWM_PERIOD;
  TIM1->CHCTL[0] = 0x6868;
  TIM1->CHCTL[1] = 0x7868;
  TIM1->CCEN = 0x1555;
  TIM1->CC[3] = PWM_PERIOD - 5;
  TIM1->BDT = BIT(11) | BIT(10) | 36;
  TIM1->CTL1 = BIT(7) | BIT(5) | BIT(0);
  ADC1->ISQ = 2 << 20 | 4 << 15 | 1 << 10;
  ADC1->CTL1 = BIT(8) | BIT(7);
  ADC1->CTL2 |= BIT(15) | BIT(12) | BIT(0);
}

int main(void) {
  const unsigned char *noise = sample(1000);
  motor_init();
  for (int tick = 0; tick < opaque_int(400); tick++) {
    target_speed = opaque_int(tick < 200 ? 4000 : -2500);
    ADC1->IDATA[0] = 1500 + noise[tick] * 5;
    ADC1->IDATA[1] = 1500 + noise[tick + 500] * (tick == 380 ? 30 : 5);
    ADC1->IDATA[2] = 2700;
    TIM2->CNT += iq_reference / 32 * (tick < 140 || tick > 220);
    RAISE(ADC_IRQHandler);
    motor_task();
    if (tick % 8 == 0) REPORT_DEVICE(TIM1);
  }
  REPORT_DEVICE(ADC1);
  REPORT_DEVICE(GPIOC);
  return 0;
}
