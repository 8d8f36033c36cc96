//! The analyses of control flow on random graphs, against their definitions and against `opt`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use scrimp_ir::{Block, Function, Module};
use scrimp_opt::PassManager;
use scrimp_opt::analysis::dataflow::{self, Direction, GenKill, Paths};
use scrimp_opt::analysis::frontier::{Frontiers, IteratedFrontier};
use scrimp_opt::analysis::graph::Components;
use scrimp_opt::analysis::loops::Loops;
use scrimp_opt::analysis::postdom::PostDomTree;
use scrimp_opt::analysis::regions::Regions;

use crate::support;

trials![
    dominators_are_what_every_path_passes,
    post_dominators_are_what_every_way_out_passes,
    iterated_frontiers_are_closures_of_frontiers,
    components_are_what_reaches_one_another,
    regions_have_one_entry_and_one_exit,
    loop_simplify_gives_preheaders_and_dedicated_exits,
    the_solver_finds_dominators_and_reachability,
    random_graphs_agree_with_opt,
    compiled_c_agrees_with_opt,
    long_chains_need_no_deep_stack,
];

/// Functions with any flow at all: irreducible, endless, unreachable and with repeated edges.
fn random_functions() -> String {
    let mut rng = Rng::with_seed(1);
    let mut text = String::new();
    for index in 0..400 {
        let size = rng.usize(2..4 + index / 16);
        text += &format!("define void @f{index}(i1 %c, i32 %x) {{\n");
        for block in 0..size {
            let kind = rng.u8(0..12);
            // Mostly short steps forward, which makes for deep trees.
            let mut target = || match rng.u8(0..5) {
                0 => format!("label %b{}", rng.usize(1..size)),
                _ => format!("label %b{}", (block + rng.usize(1..3)).min(size - 1)),
            };
            let end = match kind {
                _ if block == size - 1 && kind < 11 => "ret void".to_owned(),
                0 if block > 2 => "unreachable".to_owned(),
                1 => format!("switch i32 %x, {} [i32 0, {} i32 1, {}]", target(), target(), target()),
                2..6 => format!("br {}", target()),
                _ => format!("br i1 %c, {}, {}", target(), target()),
            };
            text += &format!("b{block}:\n  {end}\n");
        }
        text += "}\n";
    }
    text
}

fn random_module() -> Module {
    support::parse(&random_functions())
}

/// The blocks that `start` leads to without entering `avoided`.
fn reached(func: &Function, start: Block, avoided: Option<Block>) -> BTreeSet<Block> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && seen.insert(block) {
            pending.extend(func.succs(block));
        }
    }
    seen
}

fn dominators_are_what_every_path_passes() {
    for func in random_module().bodies.iter() {
        let (tree, reachable) = (func.dominators(), reached(func, func.entry(), None));
        assert_eq!(tree.preorder().iter().copied().collect::<BTreeSet<_>>(), reachable);
        for &block in &reachable {
            let dominated = &reachable - &reached(func, func.entry(), Some(block));
            assert_eq!(tree.subtree(block).iter().copied().collect::<BTreeSet<_>>(), dominated);
            assert!(reachable.iter().all(|&other| tree.dominates(block, other) == dominated.contains(&other)));
            assert!(tree.children(block).all(|child| tree.idom(child) == Some(block)));
        }
    }
}

fn post_dominators_are_what_every_way_out_passes() {
    for func in random_module().bodies.iter() {
        let post = PostDomTree::new(func);
        for block in func.blocks() {
            assert!(post.is_reachable(block));
            assert!(func.succs(block).next().is_some() || post.exits().contains(&block));
            for later in func.blocks() {
                let escapes = reached(func, block, Some(later)).iter().any(|found| post.exits().contains(found));
                assert_eq!(post.post_dominates(later, block), !escapes);
            }
        }
    }
}

fn iterated_frontiers_are_closures_of_frontiers() {
    let mut rng = Rng::with_seed(2);
    for func in random_module().bodies.iter() {
        let post = PostDomTree::new(func);
        let forward = (Frontiers::new(func), IteratedFrontier::new(func));
        let backward = (Frontiers::reverse(func, &post), IteratedFrontier::reverse(func, &post));
        for (frontiers, mut iterated) in [forward, backward] {
            for _ in 0..6 {
                let seeds: Vec<Block> = func.blocks().filter(|_| rng.u8(0..5) == 0).collect();
                let unwanted: Vec<Block> = func.blocks().filter(|_| rng.u8(0..8) == 0).collect();
                let (mut expected, mut pending) = (BTreeSet::new(), seeds.clone());
                while let Some(block) = pending.pop() {
                    pending.extend(
                        frontiers.of(block).iter().filter(|join| !unwanted.contains(join) && expected.insert(**join)),
                    );
                }
                let mut found = iterated.of(seeds, |block| !unwanted.contains(&block)).to_vec();
                found.sort();
                assert_eq!(found, Vec::from_iter(expected));
            }
        }
    }
}

fn components_are_what_reaches_one_another() {
    for func in random_module().bodies.iter() {
        let components = Components::new(func.blocks(), func.block_capacity(), |block| func.succs(block));
        for (index, members) in components.iter().enumerate() {
            let ahead = reached(func, members[0], None);
            let cycle = ahead.iter().filter(|&&block| reached(func, block, None).contains(&members[0]));
            assert_eq!(members.iter().collect::<BTreeSet<_>>(), cycle.collect());
            assert!(ahead.iter().all(|&block| components.index_of(block) <= Some(index)));
        }
    }
}

fn regions_have_one_entry_and_one_exit() {
    for func in random_module().bodies.iter() {
        let (regions, tree) = (Regions::new(func), func.dominators());
        for id in regions.innermost_first() {
            let (entry, exit) = (regions.entry(id), regions.exit(id));
            let inside: BTreeSet<Block> = regions.blocks(id).collect();
            assert_eq!(inside, reached(func, entry, exit));
            assert!(func.blocks().all(|block| regions.contains(id, block) == inside.contains(&block)));
            let mut preds = inside.iter().filter(|&&block| block != entry).flat_map(|&block| func.preds(block));
            assert!(preds.all(|pred| inside.contains(&pred) || !tree.is_reachable(pred)));
            assert!(
                regions.parent(id).is_none_or(|parent| inside.iter().all(|&block| regions.contains(parent, block)))
            );
            assert_eq!(regions.find(entry, exit), Some(id));
        }
    }
}

fn loop_simplify_gives_preheaders_and_dedicated_exits() {
    let mut module = random_module();
    support::run(&PassManager::default(), "loop-simplify,verify", &[], &mut module);
    for func in module.bodies.iter() {
        let (loops, tree) = (Loops::new(func), func.dominators());
        for id in loops.outermost_first() {
            assert!(loops.preheader(func, id).is_some());
            let exits = loops.exit_blocks(func, id);
            assert!(exits.iter().flat_map(|&exit| func.preds(exit)).all(|pred| loops.contains(id, pred)));
            let blocks = loops.blocks(id);
            assert!((1..blocks.len()).all(|index| blocks[..index].contains(&tree.idom(blocks[index]).unwrap())));
        }
    }
}

fn the_solver_finds_dominators_and_reachability() {
    for func in random_module().bodies.iter() {
        let solve = |direction, paths| {
            let mut problem = GenKill::new(direction, paths, vec![String::new(); func.block_capacity()]);
            func.blocks().for_each(|block| problem.generated[block].insert(block.as_u32() as usize));
            problem.boundary[func.entry()].clear();
            dataflow::solve(func, &problem)
        };
        let (passed, ahead) = (solve(Direction::Forward, Paths::All), solve(Direction::Backward, Paths::Any));
        let members =
            |set: &dataflow::FixedBitSet| set.ones().map(|one| Block::from_u32(one as u32)).collect::<BTreeSet<_>>();
        let tree = func.dominators();
        for &block in tree.preorder() {
            let dominators = std::iter::successors(Some(block), |&block| tree.idom(block));
            assert_eq!(members(&passed.at_end[block]), dominators.collect());
            assert_eq!(members(&ahead.at_start[block]), reached(func, block, None));
        }
    }
}

fn random_graphs_agree_with_opt() {
    agree_with_opt(&random_functions());
}

/// `SCRIMP_COMPARE` may name more `.ll` files, separated as in `PATH`.
fn compiled_c_agrees_with_opt() {
    for level in ["-O0", "-Oz"] {
        let command = ["clang-22", level, "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-xc", "-", "-o-"];
        agree_with_opt(&support::tool(&command, include_str!("control_flow.c")).unwrap());
    }
    for path in std::env::var_os("SCRIMP_COMPARE").iter().flat_map(std::env::split_paths) {
        agree_with_opt(&std::fs::read_to_string(path).unwrap());
    }
}

fn agree_with_opt(source: &str) {
    let mut module = support::parse(source);
    let mut both = |analysis: &str| {
        let pass = format!("print<{analysis}>");
        let theirs = support::tool(&["opt-22", "-disable-output", "-passes", &pass], source).unwrap();
        [facts(&support::run(&PassManager::default(), &pass, &[], &mut module)), facts(&theirs)]
    };
    // Which block of an endless loop counts as its exit is a free choice, on which two analyses depend.
    let roots = |facts: &BTreeSet<Vec<String>>| facts.iter().find(|fact| fact.contains(&"Roots:".to_owned())).cloned();
    let [ours, theirs] = both("postdomtree");
    let same_exits: Vec<&String> = theirs.keys().filter(|&name| roots(&ours[name]) == roots(&theirs[name])).collect();
    assert!(same_exits.len() > theirs.len() / 2);
    for analysis in ["domtree", "domfrontier", "loops", "postdomtree", "regions"] {
        let [ours, theirs] = both(analysis);
        assert!(ours.values().any(|facts| !facts.is_empty()));
        for (name, expected) in theirs {
            if same_exits.contains(&&name) || !matches!(analysis, "postdomtree" | "regions") {
                assert_eq!(ours[&name], expected, "{analysis} of {name}");
            }
        }
    }
}

/// What a printer says of each function, in a form that ignores the order of siblings and of lists.
fn facts(text: &str) -> BTreeMap<String, BTreeSet<Vec<String>>> {
    let (mut functions, mut name, mut ancestors) = (BTreeMap::new(), String::new(), Vec::<(usize, String)>::new());
    for line in text.lines().map(|line| line.trim().replace('%', "")) {
        // `opt` adds counters of its own to the lines of a tree.
        let line = line.split(" {").next().unwrap();
        let words =
            |text: &str| text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(String::from).collect();
        let fact = if let Some((_, function)) = line.split_once("for function") {
            name = function.trim_matches([':', ' ', '\'', '"']).to_owned();
            functions.insert(name.clone(), BTreeSet::new());
            continue;
        } else if let Some((depth, node)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let (depth, node) = (depth.parse().unwrap(), node.trim().to_owned());
            ancestors.retain(|&(above, _)| above < depth);
            let parent = ancestors.last().map(|(_, parent)| parent.clone());
            ancestors.push((depth, node.clone()));
            vec![node, parent.unwrap_or_default()]
        } else if let Some(start) = ["Loop at", "DomFrontier for"].iter().find_map(|head| line.find(head)) {
            let (head, list) = line[start..].split_once(':').unwrap();
            let list: BTreeSet<String> = words(list);
            [head.to_owned()].into_iter().chain(list).collect()
        } else if line.starts_with("Roots:") && text.contains("PostDominatorTree") {
            Vec::from_iter(words(line))
        } else {
            continue;
        };
        functions.get_mut(&name).unwrap().insert(fact);
    }
    functions
}

fn long_chains_need_no_deep_stack() {
    const LENGTH: usize = 20_000;
    let block = |index: usize| format!("b{index}:\n  br i1 %c, label %b{}, label %b{}\n", index + 1, index.max(1));
    let call = |index: usize| {
        format!("define void @f{index}() {{\n  call void @f{}()\n  ret void\n}}\n", (index + 1) % LENGTH)
    };
    let (blocks, calls): (String, String) = (0..LENGTH).map(|index| (block(index), call(index))).collect();
    let mut module =
        support::parse(&format!("define void @long(i1 %c) {{\n{blocks}b{LENGTH}:\n  ret void\n}}\n{calls}"));
    let watch = scrimp_opt::Watch { functions: vec!["long".to_owned()], ..Default::default() };
    let passes = "print<postdomtree>,print<loops>,print<regions>,print<callgraph>,dot-cfg-only<svg>,dot-callgraph<svg>";
    let shown = support::run(&PassManager { watch, ..PassManager::default() }, passes, &[], &mut module);
    assert_eq!(shown.matches("Loop at depth 1").count(), LENGTH - 1);
    assert_eq!(shown.matches("SCC #").count(), 2);
    assert_eq!(shown.matches("<rect").count(), 2 * (LENGTH + 1));
}
