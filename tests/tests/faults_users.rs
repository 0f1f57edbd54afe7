//! One user gets nothing of another's job, and nothing from a root server that the system would not give them.

use std::fs;
use std::os::unix::fs::MetadataExt;

use grapnel_tests::{Cluster, Terminal, wait_until};

/// A root server with the users `daemon` and `nobody`, and `vault/secret`, which only root may touch.
fn shared() -> Option<(Cluster, Terminal, Terminal)> {
    let cluster = Cluster::new();
    let (owner, other) = (cluster.as_user("daemon")?, cluster.as_user("nobody")?);
    cluster.sh("mkdir -m 755 vault && echo root-only > vault/secret && chmod 600 vault/secret").ok();
    Some((cluster, owner, other))
}

fn assert_vault_is_untouched(cluster: &Cluster) {
    assert_eq!(
        cluster.sh("ls vault; cat vault/secret; stat -c '%U %a' vault/secret").ok(),
        "secret\nroot-only\nroot 600"
    );
}

#[test]
fn a_user_cannot_change_or_read_anothers_job() {
    let Some((cluster, owner, other)) = shared() else { return };
    let script = "echo $TMPDIR > $PBS_O_WORKDIR/tmp; : private-script; sleep 600";
    let id = owner.submit("-v TOKEN=private-value -l select=2 -l place=scatter", script);
    let before = owner.running(&id);
    wait_until("the script to start", || cluster.read("tmp").ends_with('\n'));
    for command in
        ["qdel", "qdel -W force", "qalter -N x", "qsig -s KILL", "qhold", "qrerun", "pbs_release_nodes -a -j"]
    {
        other.sh(&format!("{command} {id}")).refused("Unauthorized");
    }
    let after = owner.running(&id);
    ["Job_Name", "exec_vnode", "session_id", "Hold_Types"]
        .iter()
        .for_each(|name| assert_eq!(before[name], after[name]));

    let run = cluster.read("tmp").replace("/tmp\n", "");
    let session = &before["session_id"];
    let seen = other.sh(&format!(
        "qstat -f {id}; qstat -f -F json {id}; grapnel explain {id}; tracejob {id}
         cat {run}/script /proc/{session}/environ; grep -rah private- ../home"
    ));
    assert!(seen.stdout.contains(&id) && !seen.stdout.contains("private-"), "{}", seen.stdout);
    other.sh(&format!("ls {run}/tmp")).refused("Permission denied");
    other.sh("ls ../home/server_priv").refused("Permission denied");
    assert!(owner.sh(&format!("cat {run}/script")).ok().contains("private-script"));
}

#[test]
fn a_job_has_its_owners_identity_and_none_of_the_servers_descriptors_or_environment() {
    let cluster = Cluster::builder().wrapped_in(&["sh", "-c", "SERVER_ONLY=1 exec \"$@\" 9</dev/null", "sh"]).start();
    let user = cluster.as_user("daemon").unwrap_or_else(|| cluster.clone());
    let probe =
        "id -un; id -G; echo ${SERVER_ONLY:-unset}; ls /proc/$$/fd; exec grep -E \"Sig(Blk|Ign)\" /proc/self/status";
    user.finished(&user.qsub(&format!("-o out -- /bin/sh -c '{probe}'")));
    let groups = user.run(&["id", "-G", user.user()]).ok();
    let none = "0".repeat(16);
    assert_eq!(
        cluster.read("out"),
        format!("{}\n{groups}\nunset\n0\n1\n2\nSigBlk:\t{none}\nSigIgn:\t{none}\n", user.user())
    );
}

#[test]
fn output_paths_and_links_are_opened_as_the_owner_and_the_output_is_kept() {
    let Some((cluster, owner, _)) = shared() else { return };
    owner.sh("ln -s vault/secret link").ok();
    for path in ["vault/secret", "vault/new", "link"] {
        let id = owner.qsub(&format!("-o {path} -e /dev/null -- /bin/echo kept"));
        assert_eq!(&owner.finished(&id)["Exit_status"], "0");
        let kept = cluster.home().join(format!("undelivered/{id}.OU"));
        assert_eq!(owner.run(&["cat".as_ref(), kept.as_os_str()]).ok(), "kept");
        assert_eq!(kept.metadata().unwrap().mode() & 0o777, 0o600);
        assert!(cluster.mom_log().contains(&format!("the output goes to {}", kept.display())));
    }
    assert_vault_is_untouched(&cluster);
}

#[test]
fn a_file_that_another_user_has_put_among_the_undelivered_does_not_get_the_output() {
    let Some((cluster, owner, other)) = shared() else { return };
    let id = owner.qsub("-h -o vault/new -e /dev/null -- /bin/echo kept");
    other.sh(&format!("umask 0; touch ../home/undelivered/{id}.OU")).ok();
    owner.run(&["qrls", &id]).ok();
    owner.finished(&id);
    assert_eq!(cluster.read(format!("../home/undelivered/{id}.OU")), "");
    assert_eq!(owner.sh(&format!("cat ../home/undelivered/{id}.OU.*")).ok(), "kept");
}

#[test]
fn files_are_staged_with_the_owners_rights() {
    let Some((cluster, owner, _)) = shared() else { return };
    owner.sh("echo mine > result").ok();
    let out = owner.qsub("-W stageout=$PWD/result@head:$PWD/vault/secret -- /bin/true");
    owner.finished(&out);
    let into = owner.qsub("-W stagein=$PWD/copy@head:$PWD/vault/secret -- /bin/true");
    wait_until("the copy to fail", || {
        owner.job(&into).get("comment").is_some_and(|it| it.contains("Permission denied"))
    });
    assert!(!cluster.path("copy").exists());
    assert_vault_is_untouched(&cluster);
}

#[test]
fn a_runs_folder_cannot_be_used_to_reach_roots_files() {
    let Some((cluster, owner, _)) = shared() else { return };
    let script = "v=$PBS_O_WORKDIR/vault; ln -s $v $TMPDIR/link
        ln -sf $v/secret $PBS_NODEFILE || ln -s $v/secret $PBS_NODEFILE.new || mv $TMPDIR $TMPDIR.old || echo refused
        pbs_release_nodes -a; cat $PBS_NODEFILE";
    owner.finished(&owner.submit("-o out -l select=2 -l place=scatter", script));
    assert_eq!(cluster.read("out"), "refused\nn1\n");
    wait_until("the folder to go", || fs::read_dir(cluster.home().join("runs")).unwrap().count() == 0);
    assert_vault_is_untouched(&cluster);
}

#[test]
fn a_user_cannot_import_or_export_a_hook() {
    let Some((cluster, owner, _)) = shared() else { return };
    cluster.qmgr("create hook h event=queuejob");
    owner.write("h.lua", "return");
    owner.sh("qmgr -c 'import hook h application/x-lua default h.lua'").refused("nauthorized");
    owner.sh("qmgr -c 'export hook h application/x-lua default'").refused("nauthorized");
    cluster.qmgr("set server managers=daemon@*");
    owner.sh("qmgr -c 'import hook h application/x-lua default vault/secret'").refused("Permission denied");
}

#[test]
fn a_server_that_is_not_root_serves_only_its_own_user() {
    let root = Terminal::new();
    let (Some(owner), Some(other)) = (root.as_user("daemon"), root.as_user("nobody")) else { return };
    let conf = root.path("home/pbs.conf");
    let cluster = Cluster::builder().terminal(owner.with_env("PBS_CONF_FILE", &conf)).start();
    cluster.finished(&cluster.qsub("-o out -- /usr/bin/id -un"));
    assert_eq!(cluster.read("out"), "daemon\n");
    other.with_env("PBS_CONF_FILE", &conf).run(&["qstat"]).refused("serves only daemon");
}

#[test]
fn a_root_server_refuses_a_home_that_others_control() {
    let root = Terminal::new();
    let Some(other) = root.as_user("nobody") else { return };
    other.sh("mkdir theirs").ok();
    root.sh("timeout 60 grapnel server --home theirs").refused("belongs to another user");
    root.sh("mkdir -m 777 open && touch open/file && timeout 60 grapnel server --home open")
        .refused("other users can write");
}
