//! Idle, slow, greedy and broken clients hurt nobody but themselves.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Code, Kind};
use grapnel_tests::{Cluster, wait_until};
use grapnel_wire::frame::{self, HEADER_BYTES, MAX_REQUEST_BYTES};
use grapnel_wire::{Reply, Request, Response, Setting, Status, Submission};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

fn connect(cluster: &Cluster) -> UnixStream {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let stream = UnixStream::connect(cluster.socket()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    stream
}

fn framed(request: &Request) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::encode(request, &mut bytes).unwrap();
    bytes
}

fn submission() -> Vec<u8> {
    framed(&Request::Submit(Submission {
        settings: vec![Setting::new(job::HOLD_TYPES, "u")],
        variables: [("PBS_O_WORKDIR", "/")].into_iter().collect(),
        script: Some(b"true\n".to_vec().into()),
        ..Submission::default()
    }))
}

fn listing() -> Vec<u8> {
    framed(&Request::Status(Status::of(Kind::Job, None)))
}

fn header(length: usize) -> Vec<u8> {
    [&(length as u32).to_le_bytes()[..], &listing()[4..HEADER_BYTES]].concat()
}

fn receive(mut stream: &UnixStream) -> Response {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header).unwrap();
    let mut body = vec![0; frame::body_length(header, usize::MAX).unwrap()];
    stream.read_exact(&mut body).unwrap();
    frame::decode(&body).unwrap()
}

fn answer_to(cluster: &Cluster, bytes: &[u8]) -> Response {
    let mut stream = connect(cluster);
    stream.write_all(bytes).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    receive(&stream)
}

fn peak_megabytes(cluster: &Cluster) -> u64 {
    let line = cluster.sh(&format!("grep VmHWM /proc/{}/status", cluster.server_pid())).ok();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn pipelined_requests_are_answered_in_order_and_see_each_others_changes() {
    let cluster = Cluster::simulated();
    let mut stream = connect(&cluster);
    stream.write_all(&[submission(), listing()].concat().repeat(20)).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    for count in 1..=20 {
        let (Ok(Reply::Created(id)), Ok(Reply::Page(page))) = (receive(&stream).result, receive(&stream).result) else {
            panic!("out of order");
        };
        assert_eq!((page.objects.len(), &page.objects[count - 1].name), (count, &id));
    }
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_cut_off_oversized_foreign_or_garbled_message_gets_its_cause_and_changes_nothing() {
    let cluster = Cluster::simulated();
    let whole = submission();
    for (bytes, cause) in [
        (whole[..3].to_vec(), "cut off"),
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        (header(MAX_REQUEST_BYTES + 1), "over the limit"),
        (b"GET / HTTP/1.0\r\n\r\n".to_vec(), "different releases"),
        ([header(8), vec![0xff; 8]].concat(), "cannot be read"),
        (header(0), "cannot be read"),
    ] {
        let refusal = answer_to(&cluster, &bytes).result.unwrap_err();
        assert!(refusal.code == Code::Protocol && refusal.reason().contains(cause), "{refusal}");
    }
    assert_eq!(cluster.run(&["qselect", "-x"]).ok() + &cluster.accounting(), "");
}

#[test]
fn every_change_of_one_byte_in_a_request_gets_an_answer() {
    let cluster = Cluster::simulated();
    for whole in [submission(), listing()] {
        for (at, byte) in (HEADER_BYTES..whole.len()).flat_map(|at| [0, 1, 2, 9, 0x7f, 0xff].map(|byte| (at, byte))) {
            let mut changed = whole.clone();
            changed[at] = byte;
            answer_to(&cluster, &changed);
        }
    }
    cluster.run(&["qstat", "-f"]).ok();
}

#[test]
fn a_thousand_idle_slow_and_deaf_clients_stop_nobody() {
    let cluster = Cluster::simulated();
    let openings = [Vec::new(), submission()[..9].to_vec(), [header(MAX_REQUEST_BYTES), vec![0; 100]].concat()];
    let mut clients: Vec<_> = (0..1000).map(|_| connect(&cluster)).collect();
    clients.iter().zip(openings.iter().cycle()).for_each(|(mut client, opening)| client.write_all(opening).unwrap());
    let id = cluster.qsub("-- /bin/true");
    let mut deaf = connect(&cluster);
    deaf.write_all(&listing().repeat(5000)).unwrap();
    cluster.running(&id);
    cluster.run(&["qdel", &id]).ok();
    assert!(peak_megabytes(&cluster) < 200, "{}", peak_megabytes(&cluster));

    clients[1].write_all(&submission()[9..]).unwrap();
    assert!(matches!(receive(&clients[1]).result, Ok(Reply::Created(_))), "a slow client is still served");
}

#[test]
fn one_user_cannot_hold_more_than_their_share_of_request_bytes() {
    let cluster = Cluster::simulated();
    let most_of_a_request = [header(MAX_REQUEST_BYTES), vec![0; 100 << 20]].concat();
    let [mut first, mut second] = [(); 2].map(|()| connect(&cluster));
    first.write_all(&most_of_a_request).unwrap();
    assert!(second.write_all(&most_of_a_request).is_err());
    assert!(receive(&second).result.unwrap_err().reason().contains("MiB of requests at once"));
    cluster.qsub("-- /bin/true");
}

#[test]
fn a_user_with_too_many_connections_is_told_so_and_others_are_served() {
    let cluster = Cluster::builder().simulate().wrapped_in(&["prlimit", "--nofile=200"]).start();
    let hoard: Vec<_> = (0..300).map(|_| connect(&cluster)).collect();
    cluster.run(&["qstat"]).refused("one user may have 100 connections");
    if let Some(other) = cluster.as_user("daemon") {
        other.qsub("-- /bin/true");
    }
    drop(hoard);
    wait_until("the user to be served again", || cluster.run(&["qstat"]).status == 0);
}

#[test]
fn one_users_flood_does_not_shut_out_another() {
    let cluster = Cluster::simulated();
    let other = cluster.as_user("daemon").unwrap_or_else(|| cluster.clone());
    let done = AtomicBool::new(false);
    let flood = [submission(), framed(&Request::Status(Status::of(Kind::Vnode, None)))].concat().repeat(20);
    std::thread::scope(|scope| {
        let flooding = scope.spawn(|| {
            let streams: Vec<_> = (0..100).map(|_| connect(&cluster)).collect();
            while !done.load(Ordering::Relaxed) {
                streams.iter().for_each(|mut stream| stream.write_all(&flood).unwrap());
                streams.iter().for_each(|stream| (0..40).for_each(|_| _ = receive(stream).result.unwrap()));
            }
        });
        let served = scope.spawn(|| {
            wait_until("the flood", || !cluster.accounting().is_empty());
            (0..5).for_each(|_| _ = other.running(&other.qsub("-- /bin/true")));
        });
        let served = served.join();
        done.store(true, Ordering::Relaxed);
        assert!(served.is_ok() && flooding.join().is_ok());
    });
}

#[test]
fn a_blocking_client_that_hangs_up_frees_its_connection_and_keeps_its_job() {
    let cluster = Cluster::simulated();
    let sockets = || cluster.sh(&format!("ls -l /proc/{}/fd | grep -c socket:", cluster.server_pid())).ok();
    let mut client = cluster
        .command(&["qsub", "-W", "block=true", "--", "/bin/true"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    client.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let with_client: u32 = sockets().parse().unwrap();
    client.kill().and_then(|()| client.wait()).unwrap();
    wait_until("the connection to close", || sockets().parse::<u32>().unwrap() < with_client);
    cluster.running(&cluster.run(&["qselect"]).ok());
}
