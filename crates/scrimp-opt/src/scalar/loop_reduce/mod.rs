//! Chooses the counters of each loop by the bytes that they take.
//!
//! ```text
//! for (i = 0; i != n; i++) sum += a[i];     =>     for (p = a; p != a + n; p++) sum += *p;
//!                                           or     for (p = a; n != 0; n--, p++) sum += *p;
//! ```
//!
//! Narrow counters are widened first. Then each [`Shape`] of the loop is applied, priced and taken back. The size
//! oracle chooses among the most promising; without one, or once its budget is spent, the estimate decides.

mod estimate;
mod families;
mod shape;
mod widen;

use scrimp_ir::{DomTree, Function};

use self::families::Survey;
use self::shape::Shape;
use crate::analysis::induction::Induction;
use crate::analysis::loops::Loops;
use crate::utils::loop_form;
use crate::{Effort, PassContext};

/// A shape whose estimate is this many bytes worse than the loop as it stands is not worth compiling.
const HOPELESS: i64 = 6;

/// The pass `loop-reduce`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let loops = Loops::new(func);
    if loops.is_empty() {
        return;
    }
    // Trying shapes leaves traces, so the function is replaced only if one was kept.
    let mut copy = func.clone();
    let loops = loop_form::add_preheaders(&mut copy, loops);
    let tree = copy.dominators();
    let mut judge = Judge::new(&copy, cx);
    let (mut widened, mut reshaped) = (0, 0);
    for id in loops.innermost_first() {
        let Some(mut induction) = Induction::new(&copy, cx, &loops, id) else { continue };
        let count = widen::widen_counters(&mut copy, cx, &tree, &induction);
        if count > 0 {
            induction = Induction::new(&copy, cx, &loops, id).expect("the loop has kept its form");
            judge.current_size = None;
        }
        widened += count;
        reshaped += usize::from(reshape(&mut copy, cx, &tree, &induction, &mut judge));
    }
    if widened + reshaped > 0 {
        *func = copy;
    }
    cx.count("counters widened", widened);
    cx.count("loops reshaped", reshaped);
}

/// Gives a loop its smallest shape, and says whether that is a new one.
fn reshape(func: &mut Function, cx: &PassContext, tree: &DomTree, induction: &Induction, judge: &mut Judge) -> bool {
    let Some(survey) = Survey::new(func, cx, tree, induction) else { return false };
    let before = estimate::bytes(func, cx, &survey, &survey.instructions());
    let mut savings: Vec<(Shape, i64)> = Vec::new();
    for shape in Shape::all(&survey) {
        let rewrite = shape.apply(func, cx, &survey);
        savings.push((shape, before - estimate::bytes(func, cx, &survey, &rewrite.instructions)));
        rewrite.undo(func);
    }
    savings.retain(|&(_, saving)| saving > -HOPELESS);
    savings.sort_by_key(|&(_, saving)| -saving);
    let by_estimate = || savings.first().filter(|&&(_, saving)| saving > 0).map(|&(shape, _)| shape);
    let Some(best) = judge.choose(func, cx, &survey, &savings).unwrap_or_else(by_estimate) else { return false };
    best.apply(func, cx, &survey).keep(func, cx);
    true
}

/// Asks the size oracle, for as long as the function's budget lasts.
struct Judge {
    trials_left: usize,
    trials_per_loop: usize,
    current_size: Option<u32>,
}

impl Judge {
    fn new(func: &Function, cx: &PassContext) -> Judge {
        let (instructions_to_compile, trials_per_loop) = match cx.effort {
            Effort::Quick => (0, 0),
            Effort::Normal => (20_000, 3),
            Effort::Max => (400_000, 16),
        };
        Judge { trials_left: instructions_to_compile / func.inst_count(), trials_per_loop, current_size: None }
    }

    /// The smallest of the first few shapes, if it beats the loop as it stands. `None` if the oracle was not asked.
    fn choose(
        &mut self,
        func: &Function,
        cx: &PassContext,
        survey: &Survey,
        shapes: &[(Shape, i64)],
    ) -> Option<Option<Shape>> {
        let shapes = &shapes[..shapes.len().min(self.trials_per_loop)];
        let oracle = cx.oracle.filter(|_| !shapes.is_empty())?;
        let Some(left) = self.trials_left.checked_sub(shapes.len() + usize::from(self.current_size.is_none())) else {
            self.trials_left = 0;
            return None;
        };
        self.trials_left = left;
        let mut least = self.current_size.unwrap_or_else(|| oracle.function_size(func, cx));
        let mut best = None;
        for &(shape, _) in shapes {
            let mut trial = func.clone();
            shape.apply(&mut trial, cx, survey).keep(&mut trial, cx);
            let size = oracle.function_size(&trial, cx);
            if size < least {
                (least, best) = (size, Some(shape));
            }
        }
        self.current_size = Some(least);
        Some(best)
    }
}
