//! Tasks that are not independent, because they are functions of one file.

use std::collections::BTreeMap;

use super::Cluster;

/// For each task of one suite, the position of the first task in its file. A task's id is its
/// file's path, then `::`, and then its function's name.
///
/// The list is empty if all are in one file. The figure then speaks of that file alone, and there is
/// no variation between files to allow for.
pub(crate) fn files(tasks: &[Cluster<'_>]) -> Vec<u32> {
    let mut firsts = BTreeMap::new();
    let first_in_file = |(position, task): (u32, &Cluster<'_>)| {
        let id = &task[0].key.task_id;
        let file = id.split_once("::").map_or(&**id, |(file, _)| file);
        *firsts.entry(file.to_owned()).or_insert(position)
    };
    let files: Vec<u32> = (0..).zip(tasks).map(first_in_file).collect();
    if files.iter().any(|file| *file > 0) { files } else { Vec::new() }
}

/// Joins the conversations of all the tasks in each file into one cluster.
pub(crate) fn by_file<'a>(tasks: &[Cluster<'a>]) -> Vec<Cluster<'a>> {
    let of_suite = |tasks: &[Cluster<'a>]| {
        let files = files(tasks);
        let mut joined = BTreeMap::<u32, Cluster<'a>>::new();
        for (position, task) in (0..).zip(tasks) {
            joined
                .entry(files.get(position as usize).map_or(position, |file| *file))
                .or_default()
                .extend(task);
        }
        joined.into_values()
    };
    tasks.chunk_by(|a, b| a[0].key.suite == b[0].key.suite).flat_map(of_suite).collect()
}

/// Adds up the influences of the tasks in each file. `files` has a list for each stratum, with an
/// entry for each task, whether or not that task has an influence.
pub(crate) fn summed(strata: &[Vec<Option<f64>>], files: &[Vec<u32>]) -> Vec<Vec<f64>> {
    let of_stratum = |(stratum, influences): (usize, &Vec<Option<f64>>)| {
        let mut sums = BTreeMap::<u32, f64>::new();
        for (position, influence) in (0..).zip(influences) {
            let file = files.get(stratum).and_then(|files| files.get(position as usize));
            if let Some(influence) = influence {
                *sums.entry(file.map_or(position, |file| *file)).or_default() += influence;
            }
        }
        sums.into_values().collect()
    };
    strata.iter().enumerate().map(of_stratum).collect()
}
