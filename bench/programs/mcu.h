// The registers of the microcontroller that the firmware programs run on.
// The device window is ordinary memory at the top of the runtime's heap, so a program plays the hardware's part itself.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "corpus.h"

#define __IO volatile
#define BIT(n) (1u << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MODIFY_REG(reg, clear, set) ((reg) = ((reg) & ~(clear)) | (set))

typedef struct { __IO uint32_t CTLR, CFGR, INTR, APB2RST, APB1RST, AHBEN, APB2EN, APB1EN; } RCC_Type;
typedef struct { __IO uint32_t CFGL, CFGH, IN, OUT, BSR, BCR, LOCK; } GPIO_Type;
typedef struct { __IO uint32_t STAT, DATA, BRR, CTL1, CTL2, CTL3; } UART_Type;
typedef struct { __IO uint16_t CTL1, r0, CTL2, r1, STAT, r2, DATA, r3; } SPI_Type;
typedef struct { __IO uint16_t CTL1, r0, CTL2, r1, OADDR, r2, DATA, r3, STAT1, r4, STAT2, r5, CKCFG, r6; } I2C_Type;
typedef struct { __IO uint32_t CTL1, CTL2, SMCFG, INTEN, INTF, EVGEN, CHCTL[2], CCEN, CNT, PSC, RELOAD, REPEAT, CC[4], BDT; } TIM_Type;
typedef struct { __IO uint32_t STAT, CTL1, CTL2, SAMPT[2], OFFSET[4], RSQ[3], ISQ, IDATA[4], RDATA; } ADC_Type;
typedef struct { __IO uint32_t ACTL, KEY, OBKEY, STAT, CTL, ADDR; } FLASH_Type;
typedef struct { __IO uint32_t CTL, RELOAD, PSC, STAT; } WDG_Type;

#define PERIPH_BASE 0x00f00000u
#define TIM2 ((TIM_Type *)(PERIPH_BASE + 0x0000))
#define WDG ((WDG_Type *)(PERIPH_BASE + 0x3000))
#define I2C1 ((I2C_Type *)(PERIPH_BASE + 0x5400))
#define GPIOA ((GPIO_Type *)(PERIPH_BASE + 0x10800))
#define GPIOB ((GPIO_Type *)(PERIPH_BASE + 0x10c00))
#define GPIOC ((GPIO_Type *)(PERIPH_BASE + 0x11000))
#define ADC1 ((ADC_Type *)(PERIPH_BASE + 0x12400))
#define TIM1 ((TIM_Type *)(PERIPH_BASE + 0x12c00))
#define SPI1 ((SPI_Type *)(PERIPH_BASE + 0x13000))
#define UART1 ((UART_Type *)(PERIPH_BASE + 0x13800))
#define RCC ((RCC_Type *)(PERIPH_BASE + 0x21000))
#define FLASH ((FLASH_Type *)(PERIPH_BASE + 0x22000))

#define UART_ERRORS 0x0fu
#define UART_RXNE BIT(5)
#define UART_TC BIT(6)
#define UART_TXE BIT(7)

// Reports what a peripheral's registers hold.
#define REPORT_DEVICE(device) report((const void *)(device), sizeof *(device))
// Enters a handler as the hardware would: the optimizer does not see who calls it.
#define RAISE(handler) ((void (*)(void))opaque(handler))()
