#include <gmock/gmock.h>

#include <algorithm>

#include "kube_support.h"
#include "orphan/kube/placement.h"

namespace orphan::kube::test {
namespace {

using Kind = Location::Kind;
using Standing = Placement::Standing;

const Location kInContainer{Kind::kContainer, kUid, kContainer};

// Fills in <U> (the pod's uid), <S> (the same for systemd), <C> and <D> (two containers).
std::string expand(std::string text) {
  std::string underscored = kUid;
  std::replace(underscored.begin(), underscored.end(), '-', '_');
  for (const auto& [mark, value] : {std::pair{"<U>", kUid},
                                    {"<S>", underscored},
                                    {"<C>", kContainer},
                                    {"<D>", kOtherContainer}}) {
    for (size_t at; (at = text.find(mark)) != std::string::npos;) text.replace(at, 3, value);
  }
  return text;
}

Location at(const std::string& path, const std::string& own_pod = "") {
  return parse_cgroups(expand("0::" + path + "\n"), own_pod);
}

TEST(PodCgroup, FindsTheContainerInEachLayout) {
  for (const char* path : {
           "/kubepods/pod<U>/<C>",
           "/kubepods/burstable/pod<U>/<C>",
           "/kubepods/besteffort/pod<U>/crio-<C>",
           "/kubepods/besteffort/pod<U>/<C> (deleted)",
           "/kubepods.slice/kubepods-pod<S>.slice/cri-containerd-<C>.scope",
           "/kubepods-burstable.slice/kubepods-burstable-pod<S>.slice/docker-<C>.scope",
           "/kubepods.slice/kubepods-besteffort-pod<S>.slice/crio-<C>.scope/container",
           "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod<S>.slice/crio-<C>.scope",
           "/system.slice/containerd.service/kubepods-burstable-pod<S>.slice:cri-containerd:<C>",
           "/docker/<D>/kubepods/burstable/pod<U>/<C>",
           "/kubepods/pod0123456789abcdef0123456789abcdef/<D>/kubelet/kubepods/pod<U>/<C>",
           "/kubepods/pod<U>/<C>/docker/<D>",
           "/../../pod<U>/<C>",
           "/../../../besteffort/pod<U>/<C>",
           "/../../kubepods-burstable-pod<S>.slice/cri-containerd-<C>.scope",
           "/../kubepods-burstable-pod<S>.slice:cri-containerd:<C>",
       }) {
    EXPECT_EQ(at(path), kInContainer) << path;
    EXPECT_EQ(at(path, kOtherUid), kInContainer) << path;
  }
  EXPECT_EQ(at("/kubepods/pod" + kStaticUid + "/<C>").pod_uid, kStaticUid);
  EXPECT_EQ(at("/kubepods-pod" + kStaticUid + ".slice/crio-<C>.scope").pod_uid, kStaticUid);
}

TEST(PodCgroup, TakesNoNodeProcessForAPods) {
  for (const std::string path : {
           "/init.scope",
           "/system.slice/containerd.service",
           "/system.slice/docker-<C>.scope",
           "/docker/<C>",
           "/ci/pod<U>/<C>",
           "/ci/burstable/pod<U>/<C>",
           "/system.slice/notkubepods-pod<S>.slice/crio-<C>.scope",
           "/system.slice/kubepods-exporter.service",
           "/machine.slice/machine-libpod_pod_<D>.slice/libpod-<C>.scope",
       }) {
    EXPECT_EQ(at(path).kind, Kind::kNode) << path;
    EXPECT_EQ(at("/../../../.." + path, kOtherUid).kind, Kind::kNode) << path;
  }
  EXPECT_EQ(at("/").kind, Kind::kNode);
  EXPECT_EQ(at("/../../../..", kOtherUid).kind, Kind::kNode);
  EXPECT_EQ(at("/../docker-<C>.scope").kind, Kind::kNode);
}

TEST(PodCgroup, WhatIsAmongThePodsButInNoContainerIsTheRuntimes) {
  for (const char* path : {
           "/kubepods.slice/kubepods-pod<S>.slice/crio-conmon-<C>.scope",
           "/../../pod<U>/crio-conmon-<C>",
           "/kubepods/burstable/pod<U>",
           "/kubepods/burstable/pod<U>/kata_<C>",
           "/kubepods/burstable/podmy-own-uid/<C>",
           "/../../kubepods-burstable-podmy_own_uid.slice/crio-<C>.scope",
           "/../../podmy-own-uid/<C>",
       }) {
    EXPECT_EQ(at(path).kind, Kind::kRuntime) << path;
  }
}

TEST(PodCgroup, KnowsTheReadersOwnPod) {
  EXPECT_EQ(at("/", kUid), (Location{Kind::kOwnContainer, kUid, ""}));
  EXPECT_EQ(at("/../<C>", kUid), kInContainer);
  EXPECT_EQ(at("/../../crio-<C>.scope/container", kUid), kInContainer);
  // On cgroup v1 everybody is at the root of a hierarchy that the runtime does not use.
  EXPECT_EQ(parse_cgroups("2:rdma:/\n1:pids:/../../../../init.scope\n", kUid).kind, Kind::kNode);
}

TEST(PodCgroup, ReadsEveryHierarchyOfVersionOne) {
  const std::string lines = "12:rdma:/\n5:cpu,cpuacct:/kubepods/pod<U>/<C>\n0::/system.slice/x\n";
  EXPECT_EQ(parse_cgroups(expand(lines)), kInContainer);
  EXPECT_EQ(parse_cgroups(expand(lines + "1:name=systemd:/kubepods/pod<U>/<D>\n")), Location());
  for (const char* text : {"", "\n", "0::", "/kubepods/pod<U>/<C>"}) {
    EXPECT_EQ(parse_cgroups(expand(text)), Location()) << text;
  }
}

class PodPlacement : public testing::Test {
 protected:
  PodPlacement() { config_.kubernetes_node = "node-1"; }
  Placement placed() { return place(kInContainer, &pod_, Reach::from(config_)); }
  Standing of(const Location& location) {
    return place(location, nullptr, Reach::from(config_)).standing;
  }

  Config config_;
  Pod pod_{kUid, "", "shop", "web", {}, {{kContainer, "app"}}};
};

TEST_F(PodPlacement, NodeProcessesFollowTheScope) {
  const Location node{Kind::kNode, "", ""};
  EXPECT_EQ(of(node), Standing::kInScope);
  EXPECT_FALSE(place(node, nullptr, Reach::from(config_)).workload);
  EXPECT_EQ(of({Kind::kRuntime, kUid, ""}), Standing::kExcluded);
  EXPECT_EQ(of({Kind::kOwnContainer, kUid, ""}), Standing::kExcluded);
  EXPECT_EQ(of({}), Standing::kUndecided);
  config_.scope = Scope::kPods;
  EXPECT_EQ(of(node), Standing::kExcluded);
  EXPECT_EQ(placed().standing, Standing::kInScope);
}

TEST_F(PodPlacement, TheAnnotationChoosesButCannotUndoAnExclusion) {
  EXPECT_EQ(placed().policy, std::nullopt);
  for (const Policy policy : {Policy::kCareful, Policy::kStandard, Policy::kEverything}) {
    pod_.policy = policy_name(policy);
    EXPECT_EQ(placed().policy, policy);
    EXPECT_EQ(placed().standing, Standing::kInScope);
  }
  config_.exclude_namespaces = {"kube-system", "sh*"};
  EXPECT_EQ(placed().standing, Standing::kExcluded);
  EXPECT_EQ(placed().workload->pod, "web");
  config_.exclude_namespaces = {"sho"};
  for (const char* value : {"off", "", "false", "Everything", " standard"}) {
    pod_.policy = value;
    EXPECT_EQ(placed().standing, Standing::kOptedOut) << value;
  }
}

TEST_F(PodPlacement, WaitsForThePodAndForTheContainer) {
  EXPECT_EQ(of(kInContainer), Standing::kUndecided);
  pod_.containers.clear();
  EXPECT_EQ(placed().standing, Standing::kUndecided);
  EXPECT_EQ(placed().workload->pod, "web");
}

TEST_F(PodPlacement, WithNoNodeItSparesPodsOnlyIfTheirNamesMatter) {
  config_.kubernetes_node = "";
  EXPECT_EQ(of({}), Standing::kInScope);
  config_.scope = Scope::kPods;
  EXPECT_EQ(of({}), Standing::kUndecided);
  EXPECT_EQ(of(kInContainer), Standing::kInScope);
  config_.exclude_namespaces = {"kube-system"};
  EXPECT_EQ(of(kInContainer), Standing::kExcluded);
  config_.exclude_namespaces.clear();
  config_.rules.emplace_back().container = {"db"};
  EXPECT_EQ(of(kInContainer), Standing::kExcluded);
}

}  // namespace
}  // namespace orphan::kube::test
