//! ProcessBench: its own files name the split only in each id, as in `math-0`, and in the file's name.

use std::path::Path;

use prmscope_core::chain::Chain;

const SPLITS: [&str; 4] = ["gsm8k", "math", "olympiadbench", "omnimath"];

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn split_in_id(id: &str) -> Option<&'static str> {
    let (name, number) = id.split_once('-')?;
    SPLITS.into_iter().find(|split| *split == name && is_number(number))
}

/// Gives all the chains of a file their `split`, or else none of them. Returns a note if it does.
pub(crate) fn name_splits(path: &Path, chains: &mut [Chain]) -> Option<String> {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let in_name = SPLITS.into_iter().find(|split| file.split('.').next() == Some(split));
    let split_of = |chain: &Chain| {
        if chain.fields.get("split").is_some_and(|split| !split.is_null()) {
            return None;
        }
        // Many files are called `math.jsonl`, so the name counts only beside a field of ProcessBench's.
        let has_lost_its_id = is_number(&chain.id) && chain.fields.get("generator").is_some();
        split_in_id(&chain.id).or(in_name.filter(|_| has_lost_its_id))
    };
    let splits: Vec<&str> = chains.iter().map(split_of).collect::<Option<_>>()?;
    let labelled = chains.iter().find(|chain| chain.first_error().is_some())?;
    let source = if split_in_id(&labelled.id).is_some() { "the ids" } else { "the file's name" };
    for (chain, split) in chains.iter_mut().zip(splits) {
        chain.fields.insert("split", split.into());
    }
    Some(format!("ProcessBench's `split` was taken from {source}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::examples::scored;

    fn splits(file: &str, ids: &[&str], labels: &str, field: &str) -> Vec<String> {
        let mut chains: Vec<Chain> = ids.iter().map(|id| scored(id, labels, &[0.5])).collect();
        for chain in &mut chains {
            chain.fields.insert(field, "own".into());
        }
        name_splits(Path::new(file), &mut chains);
        chains.iter().filter_map(|chain| Some(chain.fields.get("split")?.as_str()?.to_owned())).collect()
    }

    #[test]
    fn the_split_comes_from_the_id_or_else_from_the_name_of_the_file() {
        assert_eq!(splits("all.json", &["math-0", "omnimath-12"], "+", "x"), ["math", "omnimath"]);
        assert_eq!(splits("runs/gsm8k.json.gz", &["0"], "-", "generator"), ["gsm8k"]);
        assert_eq!(splits("math.json", &["math-0"], "+", "split"), ["own"]);
    }

    #[test]
    fn other_files_get_no_split() {
        for ids in [&["shop-1"][..], &["math-0", "shop-1"], &["math-0-kept"], &["math-"], &["0"]] {
            assert!(splits("math.json", ids, "+", "x").is_empty(), "{ids:?}");
        }
        assert!(splits("math.json", &["math-0"], "", "x").is_empty());
    }
}
