//! A saved scoring model is text, in which a changed digit would otherwise pass as another model.

use hapweave::{Params, Registry, Result, scoring::Formula};

fn saved() -> Result<Vec<u8>> {
    let find = |name: &str| Formula::of(Registry::new().evolutionary_model(name)?, &Params::new());
    Ok(Formula::parse("0.7*tn93*cpg-island+0.3*hky85", &find)?.save())
}

fn saved_again(bytes: &[u8]) -> Result<Vec<u8>> {
    Ok(Formula::load(bytes, &|name| Registry::new().evolutionary_model(name))?.save())
}

#[test]
fn no_changed_byte_gives_another_model() -> Result<()> {
    let sound = saved()?;
    for place in 0..sound.len() {
        let mut changed = sound.clone();
        changed[place] ^= 1;
        assert!(saved_again(&changed).ok().is_none_or(|again| again == sound), "byte {place}");
    }
    Ok(())
}

#[test]
fn a_file_may_be_laid_out_anew_and_edited_without_its_checksum() -> Result<()> {
    let mut json: serde_json::Value = serde_json::from_slice(&saved()?).unwrap();
    assert_eq!(saved_again(format!("{json:#}").as_bytes())?, saved()?);
    json["formula"]["mixture"][0]["weight"] = 0.5.into();
    let error = saved_again(json.to_string().as_bytes()).unwrap_err().to_string();
    assert!(error.contains("remove its crc32"), "{error}");
    json.as_object_mut().unwrap().remove("crc32");
    assert_ne!(saved_again(json.to_string().as_bytes())?, saved()?);
    Ok(())
}
