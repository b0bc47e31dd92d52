//! Binary files that claim more than they hold are refused within a gigabyte of memory.

use std::io::{Read, Write};

use lz4_flex::block::compress_prepend_size;
use serde_json::json;

use crate::{
    saved_parts::Parts,
    small_files::{printed, refused, shell, small_files},
    support::Folder,
    vendor_writers::{MARKERS, TRANSFORMS, bpm, gtc, idat},
};

const CAPPED: &str = "ulimit -v 1000000; hapweave --threads 1";
const HUGE: [u8; 4] = i32::MAX.to_le_bytes();

/// The same number as postcard writes it.
const HUGE_VARINT: [u8; 5] = [0xff, 0xff, 0xff, 0xff, 0x07];

fn refuses(folder: &Folder, command: &str, name: &str, file: &[u8], words: &str) {
    folder.write(name, file);
    refused(folder, &format!("{CAPPED} {command} {name}"), 1, words);
}

fn overwritten(file: &[u8], place: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..place], bytes, &file[place + bytes.len()..]].concat()
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

fn unpacked(file: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    noodles_bgzf::io::Reader::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

fn integer(file: &[u8], place: usize) -> usize {
    u32::from_le_bytes(*file[place..].first_chunk().unwrap()) as usize
}

/// The claims that model and cluster files can both make. `lists` are the blobs that start with a count.
fn refuses_saved(folder: &Folder, command: &str, name: &str, lists: &[usize]) {
    let sound = folder.bytes(name);
    let (parts, refuses) =
        (Parts::of(&sound), |file: &[u8], words| refuses(folder, command, name, file, words));
    printed(folder, &format!("{CAPPED} {command} {name}"));
    refuses(&overwritten(&sound, 16, &HUGE), "truncated");
    let mut without_blobs = Parts { blobs: Vec::new(), ..parts.clone() };
    let mut pointers = ["/state_bytes", "/contigs/0/state_bytes"].into_iter();
    let pointer = pointers.find(|pointer| parts.header.pointer(pointer).is_some()).unwrap();
    *without_blobs.header.pointer_mut(pointer).unwrap() = json!(u64::MAX);
    refuses(&without_blobs.file(), "truncated");

    for size in [|_| u32::MAX, |size| size + 1] {
        let claiming = |blob: &[u8]| {
            overwritten(&compress_prepend_size(blob), 0, &size(blob.len() as u32).to_le_bytes())
        };
        refuses(&parts.file_packed_by(claiming), "damaged");
    }
    // A sound block of 4 MB: a count, a zero, and that zero a thousand million times.
    let (run, count) = (4_000_000, [0x80, 0x94, 0xeb, 0xdc, 0x03]);
    let size = (255 * run as u32 + 30).to_le_bytes();
    let bomb =
        [&size[..], &[0x6f], &count, &[0, 1, 0], &vec![255; run], &[0, 0x50], &[0; 5]].concat();
    for &list in lists {
        let pack = |blob: &[u8]| match blob == parts.blobs[list] {
            true => bomb.clone(),
            false => compress_prepend_size(blob),
        };
        refuses(&parts.file_packed_by(pack), "damaged");
        let mut counting = parts.clone();
        counting.blobs[list].splice(..1, HUGE_VARINT);
        refuses(&counting.file(), "damaged");
    }
}

#[test]
fn model_files() {
    let (folder, command) = (small_files(), "tag --count 2 --panel");
    printed(&folder, "hapweave fit --panel panel.vcf --model greedy2 -o own.hwm");
    let mut parts = Parts::of(&folder.bytes("own.hwm"));
    refuses_saved(&folder, "predict --targets panel.vcf --panel", "own.hwm", &[0, 1, 2]);
    parts.header["contigs"][0]["chunks"][0][0] = json!(u32::MAX);
    refuses(&folder, command, "own.hwm", &parts.file(), "the index is inconsistent");
}

#[test]
fn cluster_files() {
    let (folder, command) = (small_files(), "call --intensities signals.tsv");
    printed(&folder, &format!("hapweave {command} --save-clusters own.hwc"));
    refuses_saved(&folder, &format!("{command} --clusters"), "own.hwc", &[1]);
}

#[test]
fn scoring_models() {
    let (folder, command) = (small_files(), "score --cds cds.fasta --model");
    let start = r#"{"format":"hapweave-scoring-model","version":1,"formula":"#;
    let nested = start.to_owned() + &r#"{"product":["#.repeat(100_000);
    refuses(&folder, command, "own.hws", nested.as_bytes(), "damaged");
    // Each of these numbers takes two bytes in the file, and many more in memory.
    let start = packed(format!(r#"{start}{{"model":{{"name":"tn93","values":["#).as_bytes());
    let million = packed("0,".repeat(1_000_000).as_bytes());
    for (millions, words) in [(8, "do not fit"), (30, "limit of 16 MiB")] {
        let file = [start.clone(), million.repeat(millions), packed(b"0]}}}")].concat();
        refuses(&folder, command, "own.hws", &file, words);
    }
}

#[test]
fn bcf_files() {
    let (folder, command) = (small_files(), "tag --count 2 --panel");
    printed(&folder, "hapweave fit --panel panel.vcf -o own.hwm --haplotypes own.bcf");
    let sound = unpacked(&folder.bytes("own.bcf"));
    let record = 9 + integer(&sound, 5);
    let (counts, id, calls) = (record + 24, record + 32, record + 8 + integer(&sound, record));
    let long_text = [&[0xf7, 0x13][..], &HUGE].concat();
    for (place, claim, words) in [
        (5, &HUGE[..], "truncated within its header"),
        (record, &HUGE, "truncated in record 1"),
        (record + 4, &HUGE, "truncated in record 1"),
        (counts, &[0xff; 4], "damaged"),
        (counts + 4, &HUGE, "does not fit"),
        (id, &long_text, "damaged"),
        (calls + 2, &long_text, "damaged"),
    ] {
        refuses(&folder, command, "own.bcf", &packed(&overwritten(&sound, place, claim)), words);
    }
    let file = packed(&sound);
    let size_of_block = file.len() - packed(&[]).len() - 4;
    refuses(&folder, command, "own.bcf", &overwritten(&file, size_of_block, &HUGE), "claims");
}

/// An index is only a help, so the file is then read without it.
#[test]
fn indexes() {
    let folder = small_files();
    for (name, index) in [("own.vcf.gz", "own.vcf.gz.tbi"), ("own.bcf", "own.bcf.csi")] {
        printed(&folder, &format!("hapweave fit --panel panel.vcf -o own.hwm --haplotypes {name}"));
        let command = format!("{CAPPED} predict --panel {name} --targets doubts.vcf --region 20");
        let (sound, expected) = (unpacked(&folder.bytes(index)), printed(&folder, &command));
        // The length of the names, the number of bins, and that of the first bin's chunks.
        let counts = if name == "own.bcf" { [12, 20, 36] } else { [32, 39, 47] };
        let mut claims = counts.map(|place| overwritten(&sound, place, &HUGE));
        // With its summary cut off, the index must be read to its claimed end.
        claims[1].truncate(counts[2]);
        for claiming in claims {
            folder.write(index, packed(&claiming));
            let (status, output, notes) = shell(&folder, &command);
            assert!(status == Some(0) && output == expected, "{index}: {notes}");
            assert!(notes.contains("stale or damaged"), "{index}: {notes}");
        }
    }
}

#[test]
fn plink_files() {
    let (folder, count) = (Folder::new(), 100_000);
    let lines = |line: fn(usize) -> String| (1..=count).map(line).collect::<String>();
    folder.write("own.bim", lines(|site| format!("1 . 0 {site} A G\n")));
    folder.write("own.fam", lines(|sample| format!("f {sample} 0 0 0 0\n")));
    let one_site = [vec![0x6c, 0x1b, 1], vec![0; count / 4]].concat();
    refuses(&folder, "tag --count 2 --panel", "own.bed", &one_site, "truncated: it has 1 sites");
}

#[test]
fn illumina_files() {
    let folder = Folder::new();
    let (manifest, scan, red) = (bpm(MARKERS, "diploid"), gtc("s", 0, 2, &TRANSFORMS), idat(0, 0));
    folder.write("own.bpm", &manifest);
    folder.write("own.gtc", &scan);
    folder.write("own_Grn.idat", idat(0, 1));
    let count_in = |file: &[u8]| {
        let count = (MARKERS as u32).to_le_bytes();
        file.windows(4).position(|bytes| bytes == count).unwrap()
    };
    let (arrays, manifests) =
        ("call --manifest own.bpm --intensities", "call --intensities own.gtc --manifest");
    let last_array = scan.len() - 2 * MARKERS - 4;
    for (command, name, sound, places) in [
        (arrays, "bad.gtc", &scan, [4, last_array]),
        (arrays, "own_Red.idat", &red, [12, integer(&red, 18)]),
        (manifests, "bad.bpm", &manifest, [8, count_in(&manifest)]),
    ] {
        for place in places {
            refuses(&folder, command, name, &overwritten(sound, place, &HUGE), "truncated");
        }
        let endless = [packed(sound), packed(&vec![0; 1 << 20]).repeat(1500)].concat();
        refuses(&folder, command, name, &endless, "limit");
    }
}
