//! `branch-fusion`, `cfm-cs` and `seme-fusion`: fuse similar arms within a function, where that saves bytes.
//!
//! Pairs of arms are ranked by their estimated gain. Each is fused on a copy of the function, by both techniques if
//! they differ, and the smallest result stays if it beats the original. The cost table weeds out copies before the back
//! end sees them. A function gets a fixed number of trials, so the work stays in proportion to its size.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use scrimp_ir::{AttrKind, Block, Function, Inst};

use super::align::Plan;
use super::profile::Profile;
use super::sites::Sites;
use super::{Judge, cfm, matching, remark, seme, side_by_side, verdict, zip};
use crate::analysis::postdom::PostDomTree;
use crate::cost::BYTE;
use crate::{Effort, PassContext, Remark, SizeOracle, Verdict};

/// How many blocks of an arm `seme-fusion` looks at.
const MAX_ARM_BLOCKS: usize = 64;
/// A fused arm can be fused again, but each wide search finds less.
const MAX_ROUNDS: usize = 4;
/// The most copies of a function that are made at normal effort, and how many times more at `max`.
const MAX_TRIALS: usize = 64;
const MAX_EFFORT_FACTOR: usize = 8;
/// The least estimated gain that earns a trial at normal effort.
const MIN_ESTIMATE: i32 = 6 * BYTE;
/// The bytes by which the table may miss the margin, and the back end still be asked.
const TABLE_SLACK: i32 = 4;
/// The final allocation of registers, and what other functions share with this one, vary by about one part in so many.
const NOISE: i32 = 128;

/// The pass `branch-fusion`. With `<wide>`, all three passes also pair arms that lie far apart.
pub fn run(func: &mut Function, cx: &PassContext) {
    let enabled = [Technique::Cfm, Technique::Seme].into_iter().filter(|it| !cx.env.is_disabled(it.name()));
    fuse_all(func, cx, &enabled.collect::<Vec<_>>());
}

/// The pass `cfm-cs`.
pub fn run_cfm(func: &mut Function, cx: &PassContext) {
    fuse_all(func, cx, &[Technique::Cfm]);
}

/// The pass `seme-fusion`.
pub fn run_seme(func: &mut Function, cx: &PassContext) {
    fuse_all(func, cx, &[Technique::Seme]);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Technique {
    Cfm,
    Replication,
    Seme,
}

impl Technique {
    fn name(self) -> &'static str {
        if self == Technique::Seme { "seme-fusion" } else { "cfm-cs" }
    }

    fn statistic(self) -> &'static str {
        match self {
            Technique::Cfm => "arms fused by cfm-cs",
            Technique::Replication => "arms fused by region replication",
            Technique::Seme => "arms fused by seme-fusion",
        }
    }
}

struct Fuser<'a> {
    cx: &'a PassContext<'a>,
    judge: Judge<'a>,
    techniques: &'a [Technique],
    is_wide: bool,
    trials_left: usize,
    /// The function's bytes by the table and by the judge, once they have been needed.
    sizes: [Option<i32>; 2],
    /// The arms and estimates of the plans that were tried in vain.
    refused: FxHashSet<([Block; 2], i32)>,
}

/// A fused copy of the function.
struct Trial {
    func: Function,
    technique: Technique,
    arms: usize,
    matches: Vec<[Inst; 2]>,
    repeats: i32,
    sizes: [i32; 2],
}

fn fuse_all(func: &mut Function, cx: &PassContext, techniques: &[Technique]) {
    let has_arms = func.blocks().nth(2).is_some();
    if !has_arms || cx.has_fn_attr(func.id, AttrKind::NoMerge) || !matching::can_rearrange(func, cx) {
        return;
    }
    let trials_left = MAX_TRIALS * if cx.effort == Effort::Max { MAX_EFFORT_FACTOR } else { 1 };
    let is_wide = cx.env.parameters == "wide";
    let (judge, refused) = (Judge::new(cx, &cx.env), FxHashSet::default());
    let mut fuser = Fuser { cx, judge, techniques, is_wide, trials_left, sizes: [None; 2], refused };
    for _ in 0..if is_wide { MAX_ROUNDS } else { 1 } {
        if !fuser.round(func) || fuser.trials_left == 0 {
            break;
        }
    }
}

impl Fuser<'_> {
    /// Tries each promising pair of arms. Returns whether any was fused.
    fn round(&mut self, func: &mut Function) -> bool {
        let (mut queue, mut has_changed) = (None, false);
        loop {
            let (profile, post) = (Profile::new(func, self.cx, self.judge.table), OnceCell::new());
            let sites = Sites::new(&profile);
            let queue: &mut Vec<[Block; 2]> = queue.get_or_insert_with(|| {
                let rank = |arms| Some((self.plans(&profile, &post, arms).iter().map(|it| it.1.gain).max()?, arms));
                let mut ranked: Vec<(i32, [Block; 2])> =
                    sites.pairs(self.is_wide).into_iter().filter_map(rank).collect();
                ranked.sort_by_key(|&(gain, _)| gain);
                ranked.into_iter().map(|(_, arms)| arms).collect()
            });
            let mut candidates = std::iter::from_fn(|| queue.pop()).filter(|&arms| profile.are_arms(arms));
            let Some(winner) = candidates.find_map(|arms| self.decide(&profile, &post, &sites, arms)) else {
                return has_changed;
            };
            self.cx.count(winner.technique.statistic(), 1);
            self.cx.count("further arms fused at once", winner.arms - 2);
            (*func, self.sizes, has_changed) = (winner.func, winner.sizes.map(Some), true);
            if queue.is_empty() || self.trials_left == 0 {
                return true;
            }
        }
    }

    /// The distinct plans for two arms that deserve a trial.
    fn plans(&self, profile: &Profile, post: &OnceCell<PostDomTree>, arms: [Block; 2]) -> Vec<(Technique, Plan)> {
        let plan = |&technique: &Technique| match technique {
            Technique::Seme => seme::plan(profile, arms, MAX_ARM_BLOCKS).map(|plan| (technique, plan)),
            _ => cfm::plan(profile, post.get_or_init(|| PostDomTree::new(profile.func)), arms)
                .map(|(plan, replicates)| (if replicates { Technique::Replication } else { technique }, plan)),
        };
        let least = if self.cx.effort == Effort::Max { 0 } else { MIN_ESTIMATE };
        let is_promising = |plan: &Plan| plan.gain >= least && !self.refused.contains(&(arms, plan.gain));
        let mut plans: Vec<_> = self.techniques.iter().filter_map(plan).filter(|it| is_promising(&it.1)).collect();
        plans.dedup_by(|later, earlier| later.1.matches == earlier.1.matches);
        plans
    }

    /// The best way to fuse two arms, if it is better than leaving them.
    fn decide(
        &mut self,
        profile: &Profile,
        post: &OnceCell<PostDomTree>,
        sites: &Sites,
        arms: [Block; 2],
    ) -> Option<Trial> {
        (self.trials_left > 0).then_some(())?;
        let (func, mut trials) = (profile.func, Vec::new());
        for (technique, plan) in self.plans(profile, post, arms) {
            self.refused.insert((arms, plan.gain));
            self.trials_left = self.trials_left.saturating_sub(1);
            let mut copy = func.clone();
            let touched = zip::fuse(&mut copy, self.cx, &plan);
            let twins = if plan.partings == 0 { sites.twins(arms) } else { Vec::new() };
            if !twins.is_empty() {
                let (mut copy, mut touched) = (copy.clone(), touched.clone());
                let arms = 2 + self.absorb(&mut copy, plan.matches[0][0], &twins, &mut touched);
                trials.extend((arms > 2).then(|| self.finish(copy, touched, technique, arms, &plan)));
            }
            trials.push(self.finish(copy, touched, technique, 2, &plan));
        }
        let mut best = trials.into_iter().min_by_key(|trial| trial.sizes[0])?;
        let mut before = *self.sizes[0].get_or_insert_with(|| self.judge.table.function_size(func, self.cx) as i32);
        let mut margin = self.judge.margin(best.repeats);
        if self.judge.back_end.is_some() && before - best.sizes[0] >= margin - TABLE_SLACK {
            before = *self.sizes[1].get_or_insert_with(|| self.judge.size(func, self.cx));
            margin += before / NOISE;
            best.sizes[1] = self.judge.size(&best.func, self.cx);
        }
        let verdict = verdict(before, best.sizes[1], margin);
        let is_smaller = matches!(verdict, Verdict::Applied { .. });
        self.cx.remark(|| Remark {
            aligned: if is_smaller { side_by_side(func, self.cx, &best.matches) } else { Vec::new() },
            ..remark(func, self.cx, func.first_non_phi(arms[0]), best.technique.name(), verdict)
        });
        is_smaller.then_some(best)
    }

    /// Fuses further arms into the one that starts with `member`, as far as they differ only in operands. Returns how many.
    fn absorb(&mut self, func: &mut Function, member: Inst, twins: &[Block], touched: &mut Vec<Block>) -> usize {
        let mut absorbed = 0;
        for &twin in twins.iter().take(self.trials_left) {
            zip::tidy(func, self.cx, std::mem::take(touched));
            let Some(head) = func.has_inst(member).then(|| func.block_of(member)) else { break };
            let profile = Profile::new(func, self.cx, self.judge.table);
            let plan = profile.are_arms([head, twin]).then(|| seme::plan(&profile, [head, twin], MAX_ARM_BLOCKS));
            if let Some(plan) = plan.flatten().filter(|plan| plan.partings == 0 && plan.gain > 0) {
                touched.extend(zip::fuse(func, self.cx, &plan));
                absorbed += 1;
            }
        }
        self.trials_left = self.trials_left.saturating_sub(twins.len().div_ceil(4));
        absorbed
    }

    fn finish(&self, mut func: Function, touched: Vec<Block>, technique: Technique, arms: usize, plan: &Plan) -> Trial {
        zip::tidy(&mut func, self.cx, touched);
        let size = self.judge.table.function_size(&func, self.cx) as i32;
        Trial {
            func,
            technique,
            arms,
            matches: plan.matches.clone(),
            repeats: plan.repeats * (arms as i32 - 1),
            sizes: [size; 2],
        }
    }
}
