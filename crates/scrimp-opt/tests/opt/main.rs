//! The optimizer's tests: one for each file under `tests/cases`, and the functions that each module lists.

/// Lists a module's tests, which fail by panicking.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let name = |test: &str| format!("{}::{test}", module_path!().trim_start_matches("opt::"));
            vec![$(libtest_mimic::Trial::test(name(stringify!($test)), || {
                $test();
                Ok(())
            }),)*]
        }
    };
}

mod cases;
mod graphs;
mod ipo;
mod loop_reduce;
mod manager;
mod refinement;
mod support;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let trials = [
        cases::trials(),
        graphs::trials(),
        ipo::trials(),
        loop_reduce::trials(),
        manager::trials(),
        refinement::trials(),
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
