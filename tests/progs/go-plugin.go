// A HashiCorp go-plugin server, and the programs that use one.
//
//	go-plugin host | grouping-host   start the server, write plugin.pid, exit 1 once ./fail exists
//	go-plugin client | failing-client   attach to that server, call it, and exit 0 or 1
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	plugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

const lifetime = 15 * time.Minute

var handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "KIND", MagicCookieValue: "test"}

// The health service that every server has is enough to call.
type provider struct{ plugin.NetRPCUnsupportedPlugin }

func (provider) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return nil }

func (provider) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (interface{}, error) {
	return nil, nil
}

var plugins = plugin.PluginSet{"provider": provider{}}

func check(err error) {
	if err != nil {
		log.Print(err)
		os.Exit(99)
	}
}

func call(config plugin.ClientConfig) *plugin.Client {
	config.HandshakeConfig = handshake
	config.Plugins = plugins
	config.AllowedProtocols = []plugin.Protocol{plugin.ProtocolGRPC}
	config.StartTimeout = lifetime
	client := plugin.NewClient(&config)
	connection, err := client.Client()
	check(err)
	check(connection.Ping())
	return client
}

func host(ownGroup bool) {
	command := exec.Command(os.Args[0], "serve")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	client := call(plugin.ClientConfig{Cmd: command})
	defer client.Kill()
	server := client.ReattachConfig()
	check(os.WriteFile("plugin.address", []byte(server.Addr.String()), 0o644))
	check(os.WriteFile("plugin.pid", []byte(fmt.Sprintln(server.Pid)), 0o644))
	for {
		if _, err := os.Stat("fail"); err == nil {
			os.Exit(1)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func attach() {
	address, err := os.ReadFile("plugin.address")
	check(err)
	pid, err := os.ReadFile("plugin.pid")
	check(err)
	server := plugin.ReattachConfig{Protocol: plugin.ProtocolGRPC, Addr: &net.UnixAddr{Net: "unix", Name: string(address)}}
	_, err = fmt.Sscan(string(pid), &server.Pid)
	check(err)
	call(plugin.ClientConfig{Reattach: &server})
}

func main() {
	time.AfterFunc(lifetime, func() { os.Exit(99) })
	switch mode := os.Args[len(os.Args)-1]; mode {
	case "serve":
		plugin.Serve(&plugin.ServeConfig{HandshakeConfig: handshake, Plugins: plugins, GRPCServer: plugin.DefaultGRPCServer})
	case "host", "grouping-host":
		host(mode == "grouping-host")
	case "client":
		attach()
	case "failing-client":
		attach()
		os.Exit(1)
	default:
		check(fmt.Errorf("unknown mode %q", mode))
	}
}
