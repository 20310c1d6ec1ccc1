//! Plays each scenario in `tests/replay` through the real actors. Its expectations must hold, and its
//! transcript must be the one checked in beside it. `UPDATE_TRANSCRIPTS=1` rewrites those.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers may panic as the test may")]

use std::{fmt::Write, fs, path::PathBuf};

use nodeward_sim::FullScenario;

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../tests/replay")
}

fn replay(name: &str) {
    let path = folder().join(name);
    let scenario = FullScenario::read(&fs::read(path.with_extension("yaml")).unwrap()).unwrap();
    assert!(scenario.steps.iter().any(|step| step.expect.is_some()), "{name} expects nothing");

    let played = nodeward_sim::play_full(&scenario).unwrap();
    let mut transcript = String::new();
    for line in &played.transcript {
        writeln!(transcript, "{line}").unwrap();
    }
    if std::env::var_os("UPDATE_TRANSCRIPTS").is_some() {
        fs::write(path.with_extension("txt"), &transcript).unwrap();
    }
    let failures: Vec<String> = played.failures().chain(played.warnings()).map(ToString::to_string).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let checked_in = fs::read_to_string(path.with_extension("txt")).unwrap();
    let difference = transcript.lines().zip(checked_in.lines()).find(|(now, before)| now != before);
    assert!(transcript == checked_in, "the transcript has changed, first at {difference:#?}");
}

macro_rules! scenarios {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            replay(stringify!($name));
        })*

        #[test]
        fn every_scenario_is_listed_here() {
            for entry in fs::read_dir(folder()).unwrap() {
                let path = entry.unwrap().path();
                let name = path.file_stem().unwrap().to_str().unwrap();
                assert!([$(stringify!($name)),*].contains(&name), "{name} is not listed");
            }
        }
    };
}

scenarios! {
    absent_reservation_fields
    arn_for_a_name
    bad_aliases
    block_ended_while_down
    block_kind_blip
    block_leads
    block_not_yet_described
    block_type_blip
    block_type_unknown_at_a_start
    ca_bundle_changes
    cancelled_reservation
    collector_denied
    corrected_name
    delete_conflict
    disk_size
    edit_while_observing
    edit_while_yielding
    extended_block
    finalizer
    foreign_profiles
    foreign_security_group
    hash_version_change
    held_marks
    history
    history_gaps
    history_of_a_rollout
    history_reasons
    history_store
    hold_ages
    hold_goes_back
    hold_leaving
    hold_lets_go
    hold_not_in_force
    hold_observed
    hold_own_resolver
    hold_slip
    hold_stays_halted
    hold_unread
    iam_failures_have_reasons
    iam_unreachable
    image_fields_blip
    image_not_yet_visible
    image_selectors
    instance_without_a_claim
    lagging_class_watch
    lagging_iam
    launcher_disagrees
    launcher_on_another_version
    legacy_profile
    legacy_profile_outlives_claim
    machines_and_claims
    missing_identity
    new_class_after_ca
    observe_changes_nothing
    one_stuck_profile
    open_reservation
    parameter_ahead_of_its_image
    placement_group
    pool_drift_is_counted
    pool_names_another_class
    profile_pile_up
    profile_repair
    prune
    recreate_same_name
    recreate_with_an_edit
    replace_after_ca
    replace_an_idle_class_after_ca
    replace_v4
    reservation_back_before_status
    reservation_field
    restart_budget
    restart_mid_rotation
    restore_after_ca
    restore_beside_a_launcher_that_disagrees
    restore_while_history_is_down
    role_flap
    role_with_a_path
    rollback
    rollout_absent
    rollout_already_marked
    rollout_approval
    rollout_bad_scale_up
    rollout_blip_excuses
    rollout_blocked_after_release
    rollout_blocked_node
    rollout_budget_deadlock
    rollout_churn_never_settles
    rollout_crash_loop
    rollout_empty_canary
    rollout_failing_before
    rollout_good_change
    rollout_halt_survives
    rollout_halted_target_again
    rollout_ignore_keeps_a_halt
    rollout_ignore_needs_history
    rollout_ignored_fields
    rollout_ignored_group
    rollout_late_failure
    rollout_launch_in_flight
    rollout_leaving
    rollout_ledger_lost
    rollout_missed_target
    rollout_move_halted_pool
    rollout_never_registers
    rollout_no_fault_of_the_node
    rollout_not_ready
    rollout_not_ready_reasons
    rollout_opting_in_mid_change
    rollout_orphan_is_fixed
    rollout_outage
    rollout_outage_fix_still_broken
    rollout_own_marks
    rollout_pause
    rollout_pdb_deadlock
    rollout_pool_edit
    rollout_pools_in_order
    rollout_release_brings_no_node
    rollout_restarts
    rollout_resume_a_halt
    rollout_revert_after_a_restart
    rollout_short_lived_nodes
    rollout_slow_deadline
    rollout_static_pool
    rollout_stranded_claim
    rollout_strict_form
    rollout_unread_is_not_healthy
    rollout_vanishing_suspects
    several_causes
    stuck_finalizer
    subnet_order
    takeover_reads_afresh
    takeover_with_wrong_bundle
    teardown
    template_empty_result
    template_launch_template
    template_takeover
    template_without_groups
    throttled_ssm
    ultraserver_block
    unknown_spec_field
    validation
    wrong_account
    wrong_account_with_shared_subnets
    wrong_cluster_name
    wrong_name_at_a_finalizer
    wrong_name_in_a_new_cluster
    yielding_before_a_resync
    yielding_to_karpenter
}
