<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Two NameNodes that share their edits through a folder, and one on its own. -->
  <property><name>dfs.nameservices</name><value>alpha,beta</value></property>
  <property><name>dfs.ha.namenodes.alpha</name><value>first,second</value></property>
  <property>
    <name>dfs.namenode.rpc-address.alpha.first</name>
    <value>localhost:@PORT@</value>
  </property>
  <property>
    <name>dfs.namenode.rpc-address.alpha.second</name>
    <value>localhost:@PORT@</value>
  </property>
  <property><name>dfs.namenode.rpc-address.beta</name><value>localhost:@PORT@</value></property>
  <property>
    <name>dfs.namenode.http-address.alpha.first</name>
    <value>localhost:@PORT@</value>
  </property>
  <property>
    <name>dfs.namenode.http-address.alpha.second</name>
    <value>localhost:@PORT@</value>
  </property>
  <property><name>dfs.namenode.http-address.beta</name><value>localhost:@PORT@</value></property>
  <property>
    <name>dfs.namenode.shared.edits.dir.alpha</name>
    <value>file://@RUN@/hdfs/edits</value>
  </property>
  <property>
    <name>dfs.client.failover.proxy.provider.alpha</name>
    <value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value>
  </property>

  <property>
    <name>dfs.namenode.kerberos.principal</name>
    <value>hadoop/localhost@FASTDOOPY.TEST</value>
  </property>
  <property><name>dfs.namenode.keytab.file</name><value>@RUN@/kdc/daemons.keytab</value></property>
  <property>
    <name>dfs.datanode.kerberos.principal</name>
    <value>hadoop/localhost@FASTDOOPY.TEST</value>
  </property>
  <property><name>dfs.datanode.keytab.file</name><value>@RUN@/kdc/daemons.keytab</value></property>
  <property>
    <name>dfs.web.authentication.kerberos.principal</name>
    <value>HTTP/localhost@FASTDOOPY.TEST</value>
  </property>
  <property>
    <name>dfs.web.authentication.kerberos.keytab</name>
    <value>@RUN@/kdc/daemons.keytab</value>
  </property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.data.transfer.protection</name><value>authentication</value></property>

  <!-- A DataNode would otherwise insist on HTTPS for its web pages. -->
  <property><name>ignore.secure.ports.for.testing</name><value>true</value></property>

  <!-- Tests reach this limit with small files. It is 10,000 by default. -->
  <property><name>dfs.namenode.fs-limits.max-blocks-per-file</name><value>64</value></property>
</configuration>
