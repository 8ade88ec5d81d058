use sentence::SentenceModel;

#[test]
fn a_folder_without_the_model_is_named() {
    let error = SentenceModel::load("no-such-folder".as_ref()).err().unwrap();
    assert!(error.to_string().contains("config.json") && error.to_string().contains("no-such-folder"), "{error}");
}
