//! Checks that a folder of installed packages is intact. A program that imports from a damaged one
//! would fail through no fault of its own.

use std::fs;
use std::path::Path;

/// Says what is wrong with a folder that pip filled with these packages, if anything is.
pub fn damage<'a>(folder: &Path, packages: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let installed: Vec<String> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".dist-info"))
        .collect();
    let normalised = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
    for wanted in packages {
        let mut names = installed.iter().filter_map(|info| info.split('-').next());
        if !names.any(|name| normalised(name) == normalised(wanted)) {
            return Some(format!("{wanted} is missing"));
        }
    }
    installed.iter().find_map(|info| {
        let path = first_changed_file(folder, info)?;
        Some(format!("{path} is missing or changed"))
    })
}

/// Returns the first file that is missing, or whose size differs from the package's RECORD.
fn first_changed_file(folder: &Path, dist_info: &str) -> Option<String> {
    let list = format!("{dist_info}/RECORD");
    let Ok(mut reader) = csv::ReaderBuilder::new().has_headers(false).from_path(folder.join(&list))
    else {
        return Some(list);
    };
    for row in reader.deserialize::<(String, String, Option<u64>)>() {
        let Ok((path, _digest, size)) = row else { return Some(list) };
        // Scripts are listed outside the folder and never imported, and pip compiles modules anew.
        if size.is_some()
            && !path.starts_with("../")
            && !path.ends_with(".pyc")
            && fs::metadata(folder.join(&path)).ok().map(|about| about.len()) != size
        {
            return Some(path);
        }
    }
    None
}
