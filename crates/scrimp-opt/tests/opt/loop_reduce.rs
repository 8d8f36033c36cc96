//! Who chooses the shape of a loop: the size oracle if there is one and the effort allows it, or else the estimate.

use scrimp_ir::{Function, ModuleView, Op};
use scrimp_opt::{Effort, PassManager, SizeOracle};

use crate::support;

trials![the_oracle_overrules_the_estimate, quick_effort_asks_no_oracle, a_loop_that_stays_is_not_touched];

const FILL: &str = "
define void @fill(ptr noundef %array) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %address = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %address
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret void
}";

/// A machine on which every instruction takes one byte, and a phi this many more.
struct PhiPrice(i32);

impl SizeOracle for PhiPrice {
    fn function_size(&self, func: &Function, _: &ModuleView) -> u32 {
        (100 + func.inst_count() as i32).saturating_add(self.0 * phi_count(func) as i32) as u32
    }
}

/// A machine on which no change helps.
struct Indifferent;

impl SizeOracle for Indifferent {
    fn function_size(&self, _: &Function, _: &ModuleView) -> u32 {
        10
    }
}

fn phi_count(func: &Function) -> usize {
    func.all_insts().filter(|&inst| func.op(inst) == Op::Phi).count()
}

/// The function before and after the pass.
fn reduce(effort: Effort, oracle: &dyn SizeOracle) -> [Function; 2] {
    let mut module = support::parse(FILL);
    let id = module.find("fill").unwrap();
    let before = module.bodies[id].clone();
    support::run(
        &PassManager { effort, oracle: Some(oracle), ..PassManager::default() },
        "loop-reduce",
        &[],
        &mut module,
    );
    scrimp_ir::verify_module(&module).unwrap();
    [before, module.bodies[id].clone()]
}

fn the_oracle_overrules_the_estimate() {
    assert_eq!(phi_count(&reduce(Effort::Normal, &PhiPrice(10))[1]), 1);
    assert_eq!(phi_count(&reduce(Effort::Normal, &PhiPrice(-10))[1]), 2);
}

fn quick_effort_asks_no_oracle() {
    let [before, after] = reduce(Effort::Quick, &Indifferent);
    assert_ne!(before.revision(), after.revision());
}

fn a_loop_that_stays_is_not_touched() {
    let [before, after] = reduce(Effort::Max, &Indifferent);
    assert_eq!(before.revision(), after.revision());
}
