//! LoRA adapters: what is refused, and what their identity covers. Their scores are checked with the families'.

use tempfile::TempDir;

use super::*;

fn set(adapter: &Path, key: &str, value: Value) {
    let file = adapter.join("adapter_config.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    config[key] = value;
    fs::write(file, config.to_string()).unwrap();
}

fn adapter_over(base: &Path) -> TempDir {
    let adapter = copy_of_checkpoint("lora");
    set(adapter.path(), "base_model_name_or_path", json!(base));
    adapter
}

fn refusal(adapter: &Path) -> String {
    format!("{:#}", open(&options(adapter, Precision::Fast), &Control::unwatched()).err().unwrap())
}

#[test]
fn what_is_not_supported_or_does_not_fit_is_refused() {
    let base = "base_model_name_or_path";
    for (key, value, cause) in [
        ("use_dora", json!(true), "`use_dora` is not supported"),
        ("lora_bias", json!(true), "`lora_bias` is not supported"),
        ("layer_replication", json!([[0, 2]]), "`layer_replication` is not supported"),
        ("alora_invocation_tokens", json!([7]), "`alora_invocation_tokens` is not supported"),
        ("not_yet_invented", json!(1), "`not_yet_invented` is not supported"),
        ("init_lora_weights", json!("pissa"), "`pissa` is not supported"),
        ("peft_type", json!("IA3"), "only LORA"),
        ("task_type", json!("SEQ_CLS"), "whole answers"),
        ("r", json!(3), "does not fit"),
        (base, json!(fixtures().join("qwen3")), "does not fit"),
        (base, json!(fixtures().join("versaprm")), "an adapter too"),
        (base, json!("/no/such/base"), "its base `/no/such/base`"),
        (base, Value::Null, "names none"),
    ] {
        let adapter = adapter_over(&fixtures().join("qwen"));
        set(adapter.path(), key, value);
        let message = refusal(adapter.path());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn no_saved_tensor_is_passed_over() {
    for (old, new, cause) in [
        ("lora_A", "lora_C", "has no tensor"),
        ("score.bias", "other.bias", "other.bias` is not supported"),
        ("layers.1", "layers.7", "has no such matrix"),
    ] {
        let adapter = adapter_over(&fixtures().join("qwen"));
        let file = adapter.path().join("adapter_model.safetensors");
        let tensors = candle_core::safetensors::load(&file, &candle_core::Device::Cpu).unwrap();
        let renamed = tensors.into_iter().map(|(name, tensor)| (name.replace(old, new), tensor)).collect();
        candle_core::safetensors::save::<String, _>(&renamed, &file).unwrap();
        let message = refusal(adapter.path());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_adapter_beside_whole_weights_is_applied_to_them() {
    let (both, adapter) = (copy_of_checkpoint("qwen"), adapter_over(&fixtures().join("qwen")));
    let (problem, steps) = chains().remove(0);
    let scores_of = |folder: &Path| scores(&mut load(&options(folder, Precision::Exact)), &problem, &steps);
    let alone = scores_of(both.path());
    for file in ["adapter_config.json", "adapter_model.safetensors"] {
        fs::copy(adapter.path().join(file), both.path().join(file)).unwrap();
    }
    set(both.path(), "base_model_name_or_path", json!("/no/such/base"));
    assert_eq!(scores_of(both.path()), scores_of(adapter.path()));
    assert_ne!(scores_of(both.path()), alone);
}

#[test]
fn the_identity_covers_adapter_and_base() {
    let base = copy_of_checkpoint("qwen");
    let adapter = adapter_over(base.path());
    let identity = || load(&options(adapter.path(), Precision::Fast)).info().identity.clone();
    for (folder, file, part) in [
        (&adapter, "adapter_config.json", "config"),
        (&adapter, "adapter_model.safetensors", "set of weights"),
        (&base, "config.json", "config"),
        (&base, "tokenizer.json", "tokenizer"),
        (&base, "model-00002-of-00002.safetensors", "set of weights"),
    ] {
        let (before, path) = (identity(), folder.path().join(file));
        assert!(before.is_same_model(&identity()) && !json!(before).to_string().contains('/'));
        fs::write(&path, [fs::read(&path).unwrap(), b"\n".to_vec()].concat()).unwrap();
        assert_eq!(before.differences(&identity()), [part], "{file}");
    }
}
