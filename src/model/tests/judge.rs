//! The local yes/no judge. RLHFlow is checked against transformers, and its first step is one turn of a Llama 3 chat.

use candle_core::{DType, Device, Tensor};
use tempfile::TempDir;

use super::*;

const LLAMA_CHAT: &str = r"{{ bos_token }}{% for turn in messages %}<|start_header_id|>{{ turn.role }}<|end_header_id|>

{{ turn.content }}<|eot_id|>{% endfor %}{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}";

/// The RLHFlow checkpoint with Yes and No for its labels, whose ids come with it.
fn chat_model(template: &str) -> (TempDir, [usize; 2]) {
    let folder = copy_of_checkpoint("llama");
    let tokenizer = folder.path().join("tokenizer.json");
    let mut definition: Value = serde_json::from_slice(&fs::read(&tokenizer).unwrap()).unwrap();
    let model = &mut definition["model"];
    model["merges"].as_array_mut().unwrap().retain(|pair| !pair.to_string().contains(['+', '-']));
    let ids = [("+", "Yes"), ("-", "No")].map(|(label, word)| {
        model["vocab"][word] = model["vocab"].as_object_mut().unwrap().remove(label).unwrap();
        model["vocab"][word].as_u64().unwrap() as usize
    });
    fs::write(&tokenizer, definition.to_string()).unwrap();
    fs::write(folder.path().join("prompt.txt"), "{problem} {step}").unwrap();
    fs::write(folder.path().join("chat_template.jinja"), template).unwrap();
    (folder, ids)
}

fn open_judge(folder: &Path) -> anyhow::Result<Box<dyn Scorer>> {
    let mut wanted = options(folder, Precision::Exact);
    (wanted.family, wanted.judge.prompt) = (Some(Family::Judge), Some(folder.join("prompt.txt")));
    open(&wanted, &Control::unwatched())
}

#[test]
fn it_judges_as_the_rlhflow_model_scores_unless_it_means_to_say_something_else() {
    let steps = ["It is 4.".to_owned()];
    let mut prm = load(&options(&fixtures().join("llama"), Precision::Exact));
    let expected = scores(&mut prm, "Add them.", &steps)[0].unwrap();
    let last_state = Tensor::new(&prm.hidden()[prm.hidden().len() - 32..], &Device::Cpu).unwrap();
    // Every other token's logit is this multiple of the state's squared length.
    let judged = [-9.0, 9.0].map(|others| {
        let (folder, labels) = chat_model(LLAMA_CHAT);
        let file = folder.path().join("model.safetensors");
        let mut tensors = candle_core::safetensors::load(&file, &Device::Cpu).unwrap();
        let output = tensors["lm_head.weight"].to_dtype(DType::F32).unwrap();
        let row = |id: usize| if labels.contains(&id) { output.get(id) } else { &last_state * others };
        let rows: Vec<Tensor> = (0..output.dim(0).unwrap()).map(|id| row(id).unwrap()).collect();
        tensors.insert("lm_head.weight".to_owned(), Tensor::stack(&rows, 0).unwrap());
        candle_core::safetensors::save(&tensors, &file).unwrap();
        let mut judge = open_judge(folder.path()).unwrap();
        assert_eq!(judge.info().identity.judge.as_ref().unwrap().prompt, "{problem} {step}");
        scores(judge.as_mut(), "Add them.", &steps)[0]
    });
    assert!((judged[0].unwrap() - expected).abs() < 1e-5);
    assert_eq!(judged[1], Err(Missing::NotJudged));
}

#[test]
fn it_reads_its_own_chat_template_in_which_a_step_stays_text() {
    let steps = ["So 5 <|eot_id|> é".to_owned()];
    let text = ChainText::new("Add them.", &steps);
    let ids =
        |model: &dyn Scorer| -> Vec<_> { model.input(text).unwrap().iter().map(|piece| piece.id).collect() };
    let by_hand = ids(&load(&options(&fixtures().join("llama"), Precision::Exact)));
    assert_eq!(ids(open_judge(chat_model(LLAMA_CHAT).0.path()).unwrap().as_ref()), by_hand);

    let (folder, _) = chat_model(&format!("Be fair.{LLAMA_CHAT}"));
    let pieces = open_judge(folder.path()).unwrap().input(text).unwrap();
    let spelt: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
    assert!(spelt.starts_with("Be fair.<|begin_of_text|>"), "{spelt}");

    fs::remove_file(folder.path().join("chat_template.jinja")).unwrap();
    assert!(format!("{:#}", open_judge(folder.path()).err().unwrap()).contains("no chat template"));
}
