//! `retick admin backup` and `restore`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use retick_testkit::server::Server;

use crate::support::{assert_contains, expect_exit, start};

const VARIANT: &str = "script = 'arena'\nframe_ms = 20";

/// A server that has an upload, a ban and a backup of both, which was taken as it ran.
fn backed_up() -> Server {
    let server = start("", &[("slow.toml", VARIANT.as_bytes())]);
    server.order(&["upload", "slow.toml"]);
    let _page = server.visit("Rogue");
    server.order(&["ban", "Rogue"]);
    assert_contains(
        &expect_exit(0, server.folder.path(), &["admin", "backup", "one.backup"]),
        "saved one.backup",
    );
    server
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files(&entry.path()),
        kind if kind.is_file() => [(entry.path(), fs::read(entry.path()).unwrap())].into(),
        _ => BTreeMap::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| of(entry.unwrap())).collect()
}

#[test]
fn a_restore_brings_back_players_versions_and_keys_and_keeps_what_it_replaces() {
    let server = backed_up();
    let keys = |data: &Path| {
        ["admin-token", "identity.pem"].map(|name| fs::read(data.join(name)).unwrap())
    };
    let own_keys = keys(&server.path("retick-data"));
    let backup = server.path("one.backup");
    assert_eq!(fs::metadata(&backup).unwrap().mode() & 0o777, 0o600);
    assert_contains(
        &expect_exit(2, server.folder.path(), &["admin", "backup", "one.backup"]),
        "is there already",
    );

    let other = start("", &[]);
    drop(other.visit("Later"));
    let restore = ["admin", "restore", backup.to_str().unwrap()];
    for command in [&restore[..], &["serve", "--listen", "0"]] {
        assert_contains(&expect_exit(2, other.folder.path(), command), "is using this data folder");
    }
    fs::write(other.path("retick-data/recordings/final.retick"), "kept").unwrap();
    let other_keys = keys(&other.path("retick-data"));
    let folder = other.into_folder();
    let said = expect_exit(0, folder.path(), &restore);
    let aside = folder.path().join(said.trim().rsplit(' ').next().unwrap());
    assert_eq!([keys(&folder.path().join("retick-data")), keys(&aside)], [own_keys, other_keys]);

    let restored = Server::start_in(folder, &[]);
    assert_contains(&restored.order(&["variants"]), "slow");
    assert_contains(&restored.order(&["audit"]), "took version 1 of variant/slow");
    assert_contains(&restored.order(&["unban", "Rogue"]), "Rogue");
    assert_eq!(restored.recordings().len(), 1);
    let knows = |data: &Path| {
        let query = "SELECT count(*) FROM players WHERE name = 'Later'";
        rusqlite::Connection::open(data.join("retick.db"))
            .unwrap()
            .query_row(query, [], |row| row.get::<_, bool>(0))
    };
    assert_eq!([knows(&aside), knows(&restored.path("retick-data"))], [Ok(true), Ok(false)]);
}

#[test]
fn a_bad_backup_is_refused_and_changes_nothing() {
    let folder = backed_up().into_folder();
    let (folder, data) = (folder.path(), folder.path().join("retick-data"));
    let sound = fs::read(folder.join("one.backup")).unwrap();
    let before = files(&data);
    let changed = |start: &str, change: &dyn Fn(&mut String, &mut Vec<u8>)| {
        let unpacked = zstd::decode_all(&sound[..]).unwrap();
        let mut packed = tar::Builder::new(Vec::new());
        for mut entry in tar::Archive::new(&unpacked[..]).entries().unwrap().map(Result::unwrap) {
            let mut name = entry.path().unwrap().display().to_string();
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).unwrap();
            if name.starts_with(start) {
                change(&mut name, &mut bytes);
            }
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            if !name.is_empty() {
                packed.append(&header, &bytes[..]).unwrap();
            }
        }
        zstd::encode_all(&packed.into_inner().unwrap()[..], 0).unwrap()
    };
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    let version = format!("versions/{}", blake3::hash(VARIANT.as_bytes()));
    for (bytes, cause) in [
        (Vec::new(), "it is not a backup"),
        (b"some notes".to_vec(), "it is not a backup"),
        (sound[..sound.len() - 2].to_vec(), "damaged or cut short"),
        (sound[..sound.len() / 2].to_vec(), "damaged or cut short"),
        (flipped, "damaged or cut short"),
        (
            changed("backup.json", &|_, bytes| *bytes = br#"{"version": 2}"#.into()),
            "it is of version 2",
        ),
        (
            changed("admin-token", &|name, _| *name = "../../../outside".into()),
            "which is no part of a backup",
        ),
        (changed("retick.db", &|name, _| name.clear()), "it holds no database"),
        (changed("retick.db", &|_, bytes| bytes[8192..].fill(1)), "database"),
        (changed(&version, &|name, _| name.clear()), "it lacks `versions/"),
    ] {
        fs::write(folder.join("bad.backup"), bytes).unwrap();
        let error = expect_exit(2, folder, &["admin", "restore", "bad.backup"]);
        assert_contains(&error, cause);
        assert!(error.contains("bad.backup: ") && files(&data) == before, "{error}");
    }
    assert_contains(
        &expect_exit(2, folder, &["admin", "backup", "two.backup", "--data", "mods"]),
        "no server has kept",
    );
    assert!(!folder.join("two.backup").exists() && !folder.join("outside").exists());
}
