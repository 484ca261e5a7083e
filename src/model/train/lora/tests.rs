use std::fs;

use prmscope_core::chain::{Aggregation, Chain};
use prmscope_core::control::Cancelled;
use serde_json::Value;

use super::*;
use crate::ModelOptions;
use crate::train::{Augmentation, Loss};

struct Bench {
    data: Data,
    flips: Flips,
    options: TrainOptions,
    lora: LoraOptions,
    head: Head,
    tuner: Tuner,
}

fn chain(number: usize, ending: &[&str], labels: &[bool]) -> Chain {
    let steps = [format!("Take {number}.")].into_iter().chain(ending.iter().map(|&step| step.to_owned()));
    let labels = labels.iter().copied().map(Some).collect();
    Chain { problem: format!("Is {number} fine?").into(), steps: steps.collect(), labels, ..Chain::default() }
}

impl Bench {
    /// A step is wrong where it has a question mark.
    fn new(epochs: usize) -> Self {
        let (mut data, mut flips) =
            (Data::default(), Flips { aggregation: Aggregation::Mean, pairs: Vec::new() });
        for number in 10..22 {
            let pair = [
                chain(number, &["It is."], &[true, true]),
                chain(number, &["It is??", "So."], &[true, false]),
            ];
            for chain in &pair {
                data.add(chain, &chain.problem, Augmentation::default());
            }
            flips.pairs.push(pair);
        }
        let folder = prmscope_core::testing::fixture("models/trl");
        let opening = ModelOptions { model: folder.to_str().unwrap().to_owned(), ..ModelOptions::default() };
        let model = crate::open_backbone(&opening, true, &Control::unwatched()).unwrap();
        let head =
            Head::new(model.backbone().clone(), model.feature_name(), model.logistic().clone(), Value::Null);
        let shape = AdapterShape { layers: 1, rank: 2, alpha: 4 };
        let lora = LoraOptions { shape, epochs, rate: 0.03, ..LoraOptions::default() };
        let tuner = Tuner::open(&model, &head, shape, &opening, &Control::unwatched()).unwrap();
        Self {
            data,
            flips,
            options: TrainOptions { loss: Loss::Oc, ..TrainOptions::default() },
            lora,
            head,
            tuner,
        }
    }

    fn task(&self) -> LoraTask<'_> {
        LoraTask { data: &self.data, flips: &self.flips, options: &self.options, lora: &self.lora }
    }

    /// From the checkpoint in `stored`, if there is one, which it then replaces.
    fn train(&self, stored: &mut Vec<u8>, activations: &mut Activations, control: &Control) -> Result<Head> {
        let mut progress =
            if stored.is_empty() { Progress::new(self.head.clone()) } else { Progress::from_bytes(stored)? };
        let save = |progress: &Progress| progress.to_bytes().map(|bytes| *stored = bytes);
        train(self.task(), &self.tuner, &mut progress, activations, save, control)
    }

    fn micro_batches(&self) -> Result<MicroBatches> {
        let is_held = validation_problems(&self.data, &self.options);
        MicroBatches::of(self.task(), &is_held, &self.tuner, &Control::unwatched())
    }
}

#[test]
fn adapters_learn_what_holds_on_other_problems() {
    let head =
        Bench::new(8).train(&mut Vec::new(), &mut Activations::new(None), &Control::unwatched()).unwrap();
    let losses = &head.training["lora"]["validation_loss"];
    assert!(losses[8].as_f64().unwrap() < losses[0].as_f64().unwrap() / 3.0, "{losses}");
    assert_eq!(head.training["validation"]["auroc"], 1.0);
}

#[test]
fn a_training_that_is_stopped_again_and_again_ends_as_an_unbroken_one() {
    let (bench, cache) = (Bench::new(2), tempfile::tempdir().unwrap());
    let (mut unbroken, mut stored, mut stops) = (Vec::new(), Vec::new(), Vec::new());
    let expected =
        bench.train(&mut unbroken, &mut Activations::new(None).without_memory(), &Control::unwatched());
    let head = (0..).find_map(|round| {
        let mut activations = Activations::new(Some(cache.path())).without_memory();
        match bench.train(&mut stored, &mut activations, &Control::cancelled_after(12 + 2 * round)) {
            Ok(head) => Some(head),
            Err(error) => {
                assert!(error.is::<Cancelled>(), "{error}");
                stops.push(Progress::from_bytes(&stored).unwrap().updates);
                None
            }
        }
    });
    stops.dedup();
    assert!(stops.len() > 2, "{stops:?}");
    assert_eq!(head, expected.ok());
    assert!(stored == unbroken);
}

#[test]
fn kept_activations_need_no_layer_and_damaged_ones_are_made_again() {
    let (bench, cache) = (Bench::new(1), tempfile::tempdir().unwrap());
    let tree = bench.micro_batches().unwrap().training.remove(0).tree;
    let mut activations = Activations::new(Some(cache.path())).without_memory();
    activations.fill(&bench.tuner, &[&tree], &Control::unwatched()).unwrap();
    let kept = activations.get(&bench.tuner, &tree, &Control::cancelled_after(0)).unwrap();

    let file = fs::read_dir(cache.path().join("activations")).unwrap().next().unwrap().unwrap().path();
    fs::write(&file, &fs::read(&file).unwrap()[4..]).unwrap();
    assert!(activations.get(&bench.tuner, &tree, &Control::cancelled_after(0)).is_err());
    assert_eq!(activations.get(&bench.tuner, &tree, &Control::unwatched()).unwrap(), kept);
    activations.remove();
    assert!(!file.exists());
}

#[test]
fn each_label_pair_and_flip_counts_once_although_a_problem_fills_several_micro_batches() {
    let mut bench = Bench::new(1);
    for copy in 0..30 {
        let wrong = chain(10, &[&format!("{copy} is what I would say, or perhaps not?")], &[true, false]);
        bench.data.add(&wrong, &wrong.problem, Augmentation::default());
    }
    let long = chain(11, &[&"7 ".repeat(60)], &[true, true]);
    bench.data.add(&long, &long.problem, Augmentation::default());
    bench.lora.longest = 100;
    let MicroBatches { training, validation, too_long } = bench.micro_batches().unwrap();
    let total =
        |count: fn(&MicroBatch) -> usize| training.iter().chain(&validation).map(count).sum::<usize>();
    assert!(total(|_| 1) > 12);
    assert_eq!((total(|micro_batch| micro_batch.labels.len()), too_long), (36 + 30, 1));
    assert_eq!(
        [total(|micro_batch| micro_batch.pairs.len()), total(|micro_batch| micro_batch.flips.len())],
        [12 + 30, 12]
    );

    bench.lora.longest = 5;
    assert!(bench.micro_batches().err().unwrap().to_string().contains("within --lora-tokens 5"));
}

#[test]
fn a_checkpoint_of_each_version_is_read_whole_and_no_damaged_or_later_one() {
    let fixtures = prmscope_core::testing::fixture("lora");
    let [first, second] =
        ["checkpoint-v1.bin", "checkpoint-v2.safetensors"].map(|name| fs::read(fixtures.join(name)).unwrap());
    let refusal = |bytes: &[u8]| Progress::from_bytes(bytes).unwrap_err().to_string();
    for bytes in [&first, &second] {
        let progress = Progress::from_bytes(bytes).unwrap();
        assert!(progress.updates > 0 && !progress.adapters.is_empty());
        assert!(progress.to_bytes().unwrap() == second);
        let mut flipped = bytes.clone();
        flipped[bytes.len() - 100] ^= 1;
        assert_eq!([refusal(&bytes[..bytes.len() - 8]), refusal(&flipped)], ["a damaged checkpoint"; 2]);
    }
    let (mut later, stated) = (second.clone(), br#"prmscope_lora\":2"#);
    let at = later.windows(stated.len()).position(|window| window == stated).unwrap();
    later[at + stated.len() - 1] = b'3';
    assert!(refusal(&later).contains("version 3"));
    assert!(refusal(b"").contains("something other"));
}
